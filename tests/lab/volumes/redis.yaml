# Three pods with Redis and a Sentinel, at the addresses 10.96.0.110 to .112, and a client on the control node. That
# adds numbers to a set, and logs each that is acknowledged.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: redis}
spec:
  serviceName: redis
  replicas: 3
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      initContainers:
        - name: configure
          image: lab.invalid/databases:1
          command: [sh, -ec]
          args:
            - |
              [ ! -e /data/sentinel.conf ] || exit 0
              own=10.96.0.11${HOSTNAME##*-}
              printf '%s\n' 'protected-mode no' 'dir /data' 'appendonly yes' "replica-announce-ip $own" >/data/redis.conf
              [ "$own" = 10.96.0.110 ] || echo 'replicaof 10.96.0.110 6379' >>/data/redis.conf
              printf '%s\n' 'protected-mode no' "sentinel announce-ip $own" \
                'sentinel monitor mymaster 10.96.0.110 6379 2' >/data/sentinel.conf
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: redis
          image: lab.invalid/databases:1
          command: [redis-server, /data/redis.conf]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 2}
          volumeMounts: [{name: data, mountPath: /data}, {name: scripts, mountPath: /scripts}]
        - name: sentinel
          image: lab.invalid/databases:1
          command: [redis-sentinel, /data/sentinel.conf]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: scripts, configMap: {name: redis-scripts}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local-path
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: counter}
spec:
  selector: {matchLabels: {app: counter}}
  template:
    metadata: {labels: {app: counter}}
    spec:
      nodeSelector: {repool.dev/role: control}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      containers:
        - name: counter
          image: lab.invalid/databases:1
          command: [bash, -c]
          args:
            - |
              # It asks Sentinel only after an error, as a client does that keeps its connection.
              master=10.96.0.110
              while sleep 0.1; do
                n=$((n + 1))
                if [ "$(timeout 2 redis-cli -h "$master" sadd numbers "$n" 2>&1)" = 1 ]; then
                  echo "$n"
                else
                  master=$(timeout 1 redis-cli -h "10.96.0.11$((n % 3))" -p 26379 sentinel get-master-addr-by-name mymaster 2>&1 | head -n 1)
                fi
              done
