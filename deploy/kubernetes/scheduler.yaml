# Two replicas, on different nodes where there are any. Either can do all the work.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slotwise-scheduler
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: slotwise-scheduler }
  template:
    metadata:
      labels: { app.kubernetes.io/name: slotwise-scheduler }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: slotwise-scheduler }
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: scheduler
          image: slotwise:0.2.0
          args: [scheduler, "--listen=0.0.0.0:9568"]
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
          ports:
            - { name: metrics, containerPort: 9568 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slotwise-scheduler
spec:
  maxUnavailable: 1
  # No replica is ready while the database is down, which should not hold up the draining of nodes.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: slotwise-scheduler }
