# Flux, and the repository from which Flux installs everything else.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  addons:
    - name: flux
      namespace: flux-system
      helm:
        repository: https://fluxcd-community.github.io/helm-charts
        chart: flux2
        version: 2.18.3
        values:
          imageAutomationController: {create: false}
          imageReflectionController: {create: false}
    # After the chart, which defines these kinds.
    - name: flux-sync
      namespace: flux-system
      manifests: [sync.yaml]
