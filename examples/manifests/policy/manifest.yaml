# A manifest, and the RolloutPolicy of the same name.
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
        count: 6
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
---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  maxUnavailable: 2
  minReadySeconds: 30
  deadAfter: 15m
  drain:
    timeout: 1h
    onTimeout: Wait
  windows:
    - days: [Fri, Sat]
      start: "22:00"
      end: "04:00"
      timeZone: Europe/Berlin
