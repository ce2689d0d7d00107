# How changes to cluster.yaml are rolled out. These are the defaults; docs/reference/policy-fields.md of repool's manual has all the
# fields, such as gates for databases and maintenance windows.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: "@CLUSTER@"
spec:
  # To only check each commit, and change nothing:
  # mode: Preflight
  maxUnavailable: 1 # How many nodes are drained at once.
  deadAfter: 10m # A node that is NotReady for this long counts as dead.
  repairs: Replace # A dead node is restarted, and replaced if that fails and it holds no data.
  drain:
    timeout: 30m
    onTimeout: Wait # It then says which pods hold the node, and goes on waiting.
