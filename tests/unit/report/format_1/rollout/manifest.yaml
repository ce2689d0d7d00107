# The commit that the release 8b95bf8 was applying when it wrote prod.json. Neither file may change.
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {name: prod}
spec:
  providers:
    - {name: hetzner, providerType: hetzner, secretRef: {name: hetzner-token, namespace: infra}}
  nodePools:
    dynamic:
      - name: control
        providerSpec: {name: hetzner, region: fsn1, zone: fsn1-dc14}
        serverType: cpx22
        image: ubuntu-24.04
        count: 1
      - name: new
        providerSpec: {name: hetzner, region: fsn1, zone: fsn1-dc14}
        serverType: cpx22
        image: ubuntu-24.04
        count: 3
  kubernetes:
    clusters:
      - name: prod
        version: 1.34.3
        network: 192.0.2.0/24
        pools: {control: [control], compute: [new]}
---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata: {name: prod}
spec:
  acceptRisks: [UnmanagedPod]
