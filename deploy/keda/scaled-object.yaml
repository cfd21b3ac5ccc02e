# Scales workers.yaml by the slots that jobs hold or wait for, in place of a provisioner.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: slotwise
spec:
  secretTargetRef:
    # KEDA connects from its own namespace, where a Service's short name does not resolve. Give the full one:
    # postgres://viewer:PASSWORD@postgres.slotwise.svc.cluster.local/app
    - { parameter: connection, name: slotwise, key: viewer-url }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: slotwise-echo-workers
spec:
  scaleTargetRef: { name: slotwise-echo-workers }
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  triggers:
    - type: postgresql
      authenticationRef: { name: slotwise }
      metadata:
        # The slots of one worker.
        targetQueryValue: "2"
        query: |
          select (
              select coalesce(sum(waiting * slots * coalesce(gang, 1)), 0) from slotwise.demand
              where pool = 'default' and kind = 'echo' and slots <= 2 and requires is null and resources is null
                  and reason not in ('paused', 'concurrency_limit', 'rate_limit', 'quota', 'sticky')
          ) + (
              select coalesce(sum(slots - free_slots), 0) from slotwise.workers
              where pool = 'default' and 'echo' = any (kinds) and status <> 'offline'
          )
