# All that `repool preflight --kubeconfig` reads. It writes nothing, and reads no Secret or ConfigMap.
#
#   kubectl apply -f preflight-rbac.yaml
#   kubectl create clusterrolebinding repool-preflight --clusterrole repool-preflight --serviceaccount NAMESPACE:NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: repool-preflight
rules:
  # Without one of these, the preflight fails.
  - {apiGroups: [""], resources: [nodes, pods, replicationcontrollers], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}

  # Without one of the rest, it warns NotChecked. Most clusters let everyone get /version and /readyz.
  - {apiGroups: [""], resources: [events, namespaces, persistentvolumes, services], verbs: [list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
  - {nonResourceURLs: [/version, /readyz], verbs: [get]}

  # Only for --to: the requests for APIs that are to be removed, and the objects that were written through them.
  - {nonResourceURLs: [/metrics], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list]
  - {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas, prioritylevelconfigurations], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ipaddresses, servicecidrs], verbs: [list]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list]
  - {apiGroups: [storage.k8s.io], resources: [volumeattributesclasses], verbs: [list]}
  - {apiGroups: [certificates.k8s.io], resources: [clustertrustbundles, podcertificaterequests], verbs: [list]}
  - {apiGroups: [storagemigration.k8s.io], resources: [storageversionmigrations], verbs: [list]}

  # Likewise, and only on a cluster older than 1.30.
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [csistoragecapacities], verbs: [list]}
