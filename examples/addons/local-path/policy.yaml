# A default StorageClass whose volumes are folders on the pod's node.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  # Otherwise a new Kubernetes version would replace the machines, and the volumes would block that.
  upgrade: InPlace
  addons:
    - name: local-path
      namespace: local-path
      helm:
        chart: oci://ghcr.io/rancher/local-path-provisioner/charts/local-path-provisioner
        version: 0.0.37
        values:
          storageClass: {defaultClass: true, defaultVolumeType: local}
          # The chart's default is `latest`.
          helperImage: {tag: "1.37"}
