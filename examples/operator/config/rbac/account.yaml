apiVersion: v1
kind: ServiceAccount
metadata:
  name: reconcilekit-operator
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reconcilekit-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reconcilekit-operator}
subjects:
  - {kind: ServiceAccount, name: reconcilekit-operator, namespace: default}
