# All that bisectd may do in the namespace where it makes Jobs. It reads no
# Secret and no log there, and needs no right in the cluster at large.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bisectd
  namespace: bisectd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bisectd
  namespace: bisectd-runs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, get, list, watch]
  # Only pods and events say why a Job waits, or how it was lost.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  # Each pod's ticket goes into a Secret, which its Job owns.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bisectd
  namespace: bisectd-runs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bisectd
subjects:
  - kind: ServiceAccount
    name: bisectd
    namespace: bisectd
