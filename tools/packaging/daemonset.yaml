# One recorder on each node, writing the node's /var/lib/headroom/headroom.db.
# Build the image from the Dockerfile beside this file, push it, and put its name below.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: headroom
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
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: headroom
          image: headroom
          imagePullPolicy: IfNotPresent
          args: [record, --host-root, /host, --node-name, $(NODE_NAME)]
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
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [DAC_READ_SEARCH]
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
