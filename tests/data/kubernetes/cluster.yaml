# A node, and a pod for each way in which the scheduler adds up requests.
apiVersion: v1
kind: Node
metadata: {name: node1}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: 3700m, memory: 15000Mi, pods: "110"}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: heavy}
handler: heavy
overhead: {podFixed: {cpu: 7m, memory: 7Mi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-7d9c5b6f4-x2k8p
  namespace: shop
  labels: {team: payments, pod-template-hash: 7d9c5b6f4}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: api-7d9c5b6f4, uid: "1", controller: true}
spec:
  nodeName: node1
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 250m, memory: 64Mi}, limits: {memory: 512Mi}}}
    - {name: waiting, image: app, resources: {requests: {cpu: 50m, memory: 32Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: large-init
  namespace: shop
spec:
  nodeName: node1
  initContainers:
    - {name: migrate, image: app, resources: {requests: {cpu: 400m, memory: 10Mi}}}
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 100m, memory: 100Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: sidecar
  namespace: shop
spec:
  nodeName: node1
  initContainers:
    - {name: proxy, image: app, resources: {requests: {cpu: 30m, memory: 20Mi}}, restartPolicy: Always}
    - {name: setup, image: app, resources: {requests: {cpu: 10m, memory: 300Mi}}}
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 110m, memory: 50Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: overhead
  namespace: shop
spec:
  nodeName: node1
  runtimeClassName: heavy
  containers:
    - {name: app, image: app, resources: {limits: {cpu: 200m, memory: 128Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: best-effort
  namespace: shop
spec:
  nodeName: node1
  containers:
    - {name: app, image: app}
---
apiVersion: v1
kind: Pod
metadata:
  name: export
  namespace: shop
spec:
  nodeName: node1
  restartPolicy: Never
  containers:
    - {name: job, image: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: elsewhere
  namespace: shop
spec:
  nodeName: node2
  containers:
    - {name: app, image: app, resources: {requests: {cpu: "2", memory: 4Gi}}}
