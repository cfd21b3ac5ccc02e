# Installs or upgrades the schema. The finished Job is removed, so that the next release can apply it again.
apiVersion: batch/v1
kind: Job
metadata:
  name: slotwise-migrate
spec:
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: migrate
          image: slotwise:0.2.0
          args: [migrate]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: slotwise, key: owner-url }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
