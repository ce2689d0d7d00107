# Hetzner volumes as the default StorageClass, hcloud-volumes. Create the Secret first: see ../README.md.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  addons:
    - name: hcloud-csi
      namespace: kube-system
      helm:
        repository: https://charts.hetzner.cloud
        chart: hcloud-csi
        version: 2.22.1
        values:
          controller:
            hcloudToken:
              existingSecret: {name: hcloud, key: token}
            # The driver asks Hetzner's metadata service, so it cannot start on a cluster's other hosts.
            nodeSelector: {claudie.io/provider: hetzner}
          node:
            nodeSelector: {claudie.io/provider: hetzner}
