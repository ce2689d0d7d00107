# One minor up: the control nodes are upgraded in place, and then the compute nodes are replaced.
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: prod
spec:
  providers:
    - name: hetzner
      providerType: hetzner
      secretRef:
        name: hetzner-token
        namespace: infra
  nodePools:
    dynamic:
      - name: control
        providerSpec:
          name: hetzner
          region: fsn1
        serverType: cpx22
        image: ubuntu-24.04
        count: 3
      - name: web
        providerSpec:
          name: hetzner
          region: fsn1
        serverType: cpx32
        image: ubuntu-24.04
        count: 2
  kubernetes:
    clusters:
      - name: prod
        version: 1.37.4
        network: 192.0.2.0/24
        pools:
          control:
            - control
          compute:
            - web
