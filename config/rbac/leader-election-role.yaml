apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capz-leader-election-role
  namespace: capz-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capz-leader-election-rolebinding
  namespace: capz-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: capz-leader-election-role
subjects:
  - kind: ServiceAccount
    name: capz-manager
    namespace: capz-system
