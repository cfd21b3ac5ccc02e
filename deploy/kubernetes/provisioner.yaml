# A fleet of up to 20 pods that answer a job of the kind "echo" with its payload. Copy it for each fleet of your own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: slotwise-echo-pod
data:
  pod.yaml: |
    apiVersion: v1
    kind: Pod
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: slotwise:0.2.0
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
# It has no probes, since it serves nothing: it exits on a failure that cannot pass.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slotwise-echo-provisioner
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: slotwise-echo-provisioner }
  template:
    metadata:
      labels: { app.kubernetes.io/name: slotwise-echo-provisioner }
    spec:
      serviceAccountName: slotwise-provisioner
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: provisioner
          image: slotwise:0.2.0
          args:
            - provision
            - --backend=kubernetes
            - --name=echo
            - --pod-template=/etc/slotwise/pod.yaml
            - --max-workers=20
            - --idle-after=5m
            - --kind=echo
            - --slots=2
            # The pods' terminationGracePeriodSeconds allows for it.
            - --kill-after=30s
            - --
            - cat
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: slotwise, key: admin-url }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: pod-template, mountPath: /etc/slotwise, readOnly: true }
      volumes:
        - name: pod-template
          configMap: { name: slotwise-echo-pod }
