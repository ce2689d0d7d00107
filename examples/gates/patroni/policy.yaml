# Has Patroni switch over before its leader is evicted. Each replica then copies the leader into an empty volume.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  gates:
    - name: patroni
      namespace: default
      selector:
        matchLabels: {app: patroni}
      interval: 2s
      start:
        http:
          port: 8008
          path: /switchover
          method: POST
          body: '{"leader": "{pod}"}'
          # The answer for a replica.
          orBodyContains: leader name does not match
        timeout: 1m
      # There is a leader, and it is another pod.
      until:
        http: {port: 8008, path: /cluster, field: {path: ".members[role=leader].name", notIn: ["{pod}"]}}
      settled:
        http: {port: 8008, path: "/replica?lag=1MB"}
  # Leave this out if the volumes are not local.
  localVolumes:
    - namespace: default
      selector:
        matchLabels: {app: patroni}
      action: Recreate
