# This dashboard is read-only, but shows payloads without a password. So it has no Service, and no pod may connect to it:
#
#   kubectl port-forward deployment/slotwise-dashboard 7568
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slotwise-dashboard
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: slotwise-dashboard }
  template:
    metadata:
      labels: { app.kubernetes.io/name: slotwise-dashboard }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dashboard
          image: slotwise:0.2.0
          args: [dashboard, "--listen=0.0.0.0:7568"]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: slotwise, key: viewer-url }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          ports:
            - { name: http, containerPort: 7568 }
          livenessProbe:
            tcpSocket: { port: http }
          readinessProbe:
            tcpSocket: { port: http }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: slotwise-dashboard
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: slotwise-dashboard }
  policyTypes: [Ingress]
