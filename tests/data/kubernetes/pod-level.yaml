apiVersion: v1
kind: Pod
metadata:
  name: pod-level
  namespace: shop
spec:
  nodeName: node1
  resources: {requests: {cpu: 600m, memory: 1Gi}, limits: {cpu: "1", memory: 2Gi}}
  containers:
    - {name: one, image: app, resources: {requests: {cpu: 100m}}}
    - {name: two, image: app}
    - {name: three, image: app}
