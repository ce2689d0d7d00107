# Four small compute nodes.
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
        count: 1
      - name: web-small
        providerSpec:
          name: hetzner
          region: fsn1
        serverType: cpx22
        image: ubuntu-24.04
        count: 4
  kubernetes:
    clusters:
      - name: prod
        version: 1.37.4
        network: 192.0.2.0/24
        pools:
          control:
            - control
          compute:
            - web-small
