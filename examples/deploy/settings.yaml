# What cronjob.yaml, fleet.yaml and watch.yaml share. Edit it, apply it, and add the Secret:
#
#   kubectl create secret generic repool --namespace repool \
#     --from-file git-key --from-file known_hosts --from-file secrets.yaml
#
# See docs/how-to/run-on-a-schedule.md.
apiVersion: v1
kind: Namespace
metadata:
  name: repool
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# It is bound to no role: repool gets each cluster's login from that cluster's hosts.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: repool
  namespace: repool
automountServiceAccountToken: false
---
# Any flag can be set here: --allowed-signers as REPOOL_ALLOWED_SIGNERS.
apiVersion: v1
kind: ConfigMap
metadata:
  name: repool
  namespace: repool
data:
  REPOOL_REPO: ssh://git@git.example.com/infra/clusters.git
  REPOOL_GIT_SSH_KEY: /etc/repool/git-key
  REPOOL_GIT_KNOWN_HOSTS: /etc/repool/known_hosts
  REPOOL_SECRETS: /etc/repool/secrets.yaml
  # For cloud pools, with one more file in the Secret:
  # REPOOL_SSH_KEY: /etc/repool/machine-key
  REPOOL_LEASE_TTL: 2m
  REPOOL_LOG_FORMAT: json
