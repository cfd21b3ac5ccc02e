# All that a provisioner may do. Whoever can create a pod can mount its namespace's Secrets, so keep others out of it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slotwise-provisioner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slotwise-provisioner
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slotwise-provisioner
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: slotwise-provisioner }
subjects:
  - { kind: ServiceAccount, name: slotwise-provisioner }
