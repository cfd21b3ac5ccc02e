# Workers whose number KEDA sets. It may remove one that holds jobs, so give them as long as a job takes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slotwise-echo-workers
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: slotwise-echo-workers }
  template:
    metadata:
      labels: { app.kubernetes.io/name: slotwise-echo-workers }
    spec:
      # The worker's --grace-period and --kill-after, and 10 seconds to hand back its jobs.
      terminationGracePeriodSeconds: 340
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: slotwise:0.2.0
          args: [worker, --kind=echo, --slots=2, --grace-period=5m, --kill-after=30s, --, cat]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: slotwise, key: worker-url }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
