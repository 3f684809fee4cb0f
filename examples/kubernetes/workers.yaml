# Needs a NATS server with JetStream. Submit with: autoclaw batch tasks.jsonl --queue nats://nats:4222
apiVersion: apps/v1
kind: Deployment
metadata:
  name: autoclaw-workers
spec:
  replicas: 4
  selector:
    matchLabels: {app: autoclaw-worker}
  template:
    metadata:
      labels: {app: autoclaw-worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: autoclaw
          image: autoclaw # built from the Dockerfile, and pushed where your cluster can pull it
          args: [worker, --queue, "nats://nats:4222", -y, -c, "8"]
          envFrom:
            - secretRef: {name: autoclaw}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: workspace
          persistentVolumeClaim: {claimName: autoclaw-workspace}
        - name: tmp
          emptyDir: {}
