# All that `repool drain` needs. A policy's gates need more; see docs/reference/gate-calls.md.
#
#   kubectl apply -f drain-rbac.yaml
#   kubectl create clusterrolebinding repool-drain --clusterrole repool-drain --serviceaccount NAMESPACE:NAME
#   kubectl create rolebinding repool-drain --namespace default --role repool-drain --serviceaccount NAMESPACE:NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: repool-drain
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}

  # To move a workload's replicas a few at a time.
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}

  # To keep Services and admission webhooks up, wait for Jobs that cannot be retried, and say why a StatefulSet's
  # pod is refused. Without one of these, the drain warns and goes on.
  - {apiGroups: [""], resources: [events, namespaces, services], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]

  # A login that may also get those controllers, and get and create pods, asks, by a dry run, whether a pod's replacement would be admitted.
  # That is left out here, since whoever may create pods can read their Secrets.

  # A login that may also patch pods, and list and watch persistentvolumeclaims, starts a Deployment's replacement pod
  # before the eviction. That is left out here, since whoever may patch a pod can change its image. Without it, the
  # drain warns and evicts first.

  # To wait until volumes are detached.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
---
# Events about Nodes are kept in this namespace. Without this, the drain warns and goes on.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: repool-drain
  namespace: default
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
