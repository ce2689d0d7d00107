# A highly available cluster at Hetzner Cloud: five servers, and a volume for each of the two compute nodes.
# Put a project's API token at DIR/hetzner-token/credentials. Then see what it would cost, and build it:
#   repool plan --repo URL --secrets DIR
#   repool reconcile --repo URL --secrets DIR --ssh-key FILE
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: shop
spec:
  providers:
    - name: hetzner
      providerType: hetzner
      secretRef: {name: hetzner-token, namespace: infra}
  nodePools:
    dynamic:
      - name: control
        providerSpec: {name: hetzner, region: fsn1}
        serverType: cpx22
        image: ubuntu-24.04
        count: 3
      - name: web
        providerSpec: {name: hetzner, region: fsn1}
        serverType: cpx32
        image: ubuntu-24.04
        storageDiskSize: 50 # GB. With 0 there is no volume.
        count: 2
  kubernetes:
    clusters:
      - name: shop
        version: 1.37.4
        network: 192.168.2.0/24
        pools:
          control: [control]
          compute: [web]
