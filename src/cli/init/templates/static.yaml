# The cluster's machines: your own servers, with a fresh Debian or Ubuntu. The fields are in docs/reference/manifest-fields.md of
# repool's manual.
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: "@CLUSTER@"
spec:
  nodePools:
    # Put in your servers' addresses. With --secrets DIR, the key that logs in as root is in DIR/ssh-key/privatekey.
    static:
      - name: control
        nodes:
          - endpoint: 203.0.113.11
            secretRef: {name: ssh-key, namespace: infra}
          - endpoint: 203.0.113.12
            secretRef: {name: ssh-key, namespace: infra}
          - endpoint: 203.0.113.13
            secretRef: {name: ssh-key, namespace: infra}
      - name: web
        nodes:
          - endpoint: 203.0.113.21
            secretRef: {name: ssh-key, namespace: infra}
          - endpoint: 203.0.113.22
            secretRef: {name: ssh-key, namespace: infra}
  kubernetes:
    clusters:
      - name: "@CLUSTER@"
        version: @VERSION@
        network: 192.168.2.0/24 # The mesh's own range, which no host may use already. It cannot be changed later.
        pools:
          control: [control]
          compute: [web]
