# Untried. Holds each instance of the Cluster "main" until the operator has made another instance the primary, and the
# next instance until the Cluster is healthy again.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  gates:
    - name: cloudnative-pg
      namespace: default
      selector:
        matchLabels: {cnpg.io/cluster: main, cnpg.io/podRole: instance}
      until:
        object:
          apiVersion: postgresql.cnpg.io/v1
          kind: Cluster
          name: main
          where: {path: .status.phase, equals: Cluster in healthy state}
          field: {path: .status.currentPrimary, notIn: ["{pod}"]}
      settled:
        object:
          apiVersion: postgresql.cnpg.io/v1
          kind: Cluster
          name: main
          field: {path: .status.phase, equals: Cluster in healthy state}
  # Leave this out if the volumes are not local.
  localVolumes:
    - namespace: default
      selector:
        matchLabels: {cnpg.io/cluster: main}
      action: Move
