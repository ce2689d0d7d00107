# A highly available cluster on five servers of your own, with Debian or Ubuntu on them.
# Put in their addresses, and the SSH key that logs in to them at DIR/ssh-key/privatekey. Then:
#   repool reconcile --repo URL --secrets DIR
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: rack
spec:
  nodePools:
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
        sshPort: 2222
        nodes:
          - endpoint: 203.0.113.21
            username: admin # It needs sudo without a password.
            secretRef: {name: ssh-key, namespace: infra}
          - endpoint: 203.0.113.22
            username: admin
            secretRef: {name: ssh-key, namespace: infra}
  kubernetes:
    clusters:
      - name: prod
        version: 1.37.4
        network: 192.168.2.0/24 # The mesh's own range, which no host may use already.
        pools:
          control:
            - control
          compute:
            - web
---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: rack
spec:
  # A name that you point at the control hosts.
  apiEndpoint: api.{cluster}.example.com
  # Change it to reboot the nodes in turn.
  rebootToken: 1
  patches:
    KubeletConfiguration:
      systemReserved: {cpu: 200m, memory: 512Mi}
