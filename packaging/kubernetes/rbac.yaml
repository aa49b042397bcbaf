# Who berth-kube is, and all that it may do. It cannot create a pod or read a secret, and removes a
# pod only by evicting it.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-kube
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-kube
rules:
  # What there is to place, and where. Namespaces are for the namespaceSelector of an affinity.
  - apiGroups: [""]
    resources: [nodes, pods, namespaces]
    verbs: [list, watch]
  # Whether a pod's volumes tie it to some nodes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch]
  # The sizes of pod groups, where either kind of PodGroup is installed.
  - apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  # Placing and preempting.
  - apiGroups: [""]
    resources: [pods/binding, pods/eviction]
    verbs: [create]
  # The explanation in `kubectl describe pod`.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-kube
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-kube
subjects:
  - kind: ServiceAccount
    name: berth-kube
    namespace: berth-system
