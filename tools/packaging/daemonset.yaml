# One recorder on each node, writing the node's /var/lib/headroom/headroom.db.
# tools/packaging/make_portable builds the image. Load it on each node, or push it to your registry
# and put that name below.
apiVersion: v1
kind: Namespace
metadata:
  name: headroom
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom
  namespace: headroom
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headroom
subjects:
  - kind: ServiceAccount
    name: headroom
    namespace: headroom
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: headroom
  namespace: headroom
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: headroom
  template:
    metadata:
      labels:
        app.kubernetes.io/name: headroom
    spec:
      # A cgroup lists only the processes that the reader's pid namespace can see.
      hostPID: true
      serviceAccountName: headroom
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: headroom
          image: localhost/headroom:0.1.0
          imagePullPolicy: IfNotPresent
          args: [record, --host-root, /host, --node-name, $(NODE_NAME), --kubernetes-api, in-cluster]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            # Kubernetes has no narrower way to let a container open /dev/kmsg, which names the
            # victim of each OOM kill. docs/kubernetes.md says how to do without.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: HostToContainer
            - name: data
              mountPath: /var/lib/headroom
      volumes:
        - name: host
          hostPath:
            path: /
        - name: data
          hostPath:
            path: /var/lib/headroom
            type: DirectoryOrCreate
