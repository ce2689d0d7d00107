# Cilium as the pod network of a new cluster. An existing cluster cannot change its podNetwork.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  podNetwork: None
  addons:
    - name: cilium
      namespace: kube-system
      beforeNodes: true
      helm:
        repository: https://helm.cilium.io
        chart: cilium
        version: 1.20.0
        valuesFiles: [values.yaml]
