# The cluster's machines, at Hetzner Cloud. The fields are in docs/reference/manifest-fields.md of repool's manual.
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: "@CLUSTER@"
spec:
  providers:
    - name: hetzner
      providerType: hetzner
      # With --secrets DIR, the project's API token is in DIR/hetzner-token/credentials.
      secretRef: {name: hetzner-token, namespace: infra}
  nodePools:
    # To change a pool's image or server type, rename it too, here and under `pools`. The new pool is then built
    # before the old one is drained.
    dynamic:
      - name: control-1
        providerSpec: {name: hetzner, region: fsn1}
        serverType: cpx22
        image: ubuntu-24.04
        count: 3 # With 1 it costs less, and the API is down whenever that node is.
      - name: web-1
        providerSpec: {name: hetzner, region: fsn1}
        serverType: cpx32
        image: ubuntu-24.04
        count: 2
  kubernetes:
    clusters:
      - name: "@CLUSTER@"
        version: @VERSION@
        network: 192.168.2.0/24 # The mesh's own range. It cannot be changed later.
        pools:
          control: [control-1]
          compute: [web-1]
