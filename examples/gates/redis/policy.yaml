# Has Sentinel promote a replica before the master is evicted, once that replica has every write.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  gates:
    - name: redis
      namespace: default
      selector:
        matchLabels: {app: redis}
      interval: 2s
      start:
        exec: {container: redis, command: [sh, /scripts/gate, start]}
        timeout: 2m
      until:
        exec: {container: redis, command: [sh, /scripts/gate, until]}
      finish:
        exec: {container: redis, command: [sh, /scripts/gate, finish]}
        timeout: 2m
      settled:
        exec: {container: redis, command: [sh, /scripts/gate, settled]}
  # Leave this out if the volumes are not local.
  localVolumes:
    - namespace: default
      selector:
        matchLabels: {app: redis}
      action: Move
