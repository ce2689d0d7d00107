# One PostgreSQL on a local volume.
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  clusterIP: 10.96.0.100
  selector: {app: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: postgres
          image: lab.invalid/postgres:15
          command: [sh, -ec]
          args:
            - |
              if [ ! -e "$PGDATA" ]; then
                initdb --data-checksums
                echo 'host all all all trust' >>"$PGDATA/pg_hba.conf"
              fi
              postgres -c 'listen_addresses=*' -c max_wal_size=128MB &
              # A fast shutdown, as in PostgreSQL's own image.
              trap 'kill -INT $!; wait $!' TERM
              wait $!
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: PGUSER, value: postgres}
          readinessProbe:
            exec: {command: [pg_isready, --quiet]}
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local-path
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
