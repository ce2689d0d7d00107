# Two members of Patroni, which keep their state in ConfigMaps. The Service leads to the leader.
apiVersion: v1
kind: ServiceAccount
metadata: {name: patroni}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: patroni}
rules:
  - {apiGroups: [""], resources: [configmaps, pods], verbs: [create, get, list, patch, update, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: patroni}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: patroni}
subjects: [{kind: ServiceAccount, name: patroni}]
---
apiVersion: v1
kind: Service
metadata: {name: patroni}
spec:
  clusterIP: 10.96.0.100
  selector: {app: patroni, role: master}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: patroni}
spec:
  serviceName: patroni
  replicas: 2
  selector: {matchLabels: {app: patroni}}
  template:
    metadata: {labels: {app: patroni, cluster-name: lab}}
    spec:
      serviceAccountName: patroni
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: patroni
          image: lab.invalid/databases:1
          command: [sh, -ec]
          args:
            - |
              cat >/tmp/patroni.yaml <<END
              scope: lab
              name: $HOSTNAME
              kubernetes: {namespace: default, labels: {app: patroni}, pod_ip: $POD_IP}
              restapi: {listen: "0.0.0.0:8008", connect_address: "$POD_IP:8008"}
              bootstrap:
                dcs: {loop_wait: 2}
              postgresql:
                listen: 0.0.0.0:5432
                connect_address: $POD_IP:5432
                data_dir: /data/postgres
                bin_dir: /usr/lib/postgresql/15/bin
                pgpass: /tmp/pgpass
                parameters: {unix_socket_directories: /tmp}
                pg_hba: [local all all trust, host all all all trust, host replication all all trust]
                authentication: {superuser: {username: postgres}, replication: {username: standby}}
              END
              exec patroni /tmp/patroni.yaml
          env:
            - {name: PATH, value: "/usr/lib/postgresql/15/bin:/usr/bin"}
            - {name: PGHOST, value: /tmp}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          readinessProbe:
            httpGet: {port: 8008, path: /readiness}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local-path
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
