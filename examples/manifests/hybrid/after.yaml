# A new host takes the place of an old one. It joins before the old one is drained.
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
      - name: web
        providerSpec:
          name: hetzner
          region: fsn1
        serverType: cpx32
        image: ubuntu-24.04
        count: 2
    static:
      - name: rack
        nodes:
          - endpoint: 198.51.100.2
            secretRef:
              name: rack-ssh-key
              namespace: infra
          - endpoint: 198.51.100.3
            secretRef:
              name: rack-ssh-key
              namespace: infra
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
            - rack
