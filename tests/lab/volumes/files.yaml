# A pod with two claims. It logs its start and its end, and as it ends it writes as many MiB as /one/last-words says,
# 15 s late if /one/slow is there.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: files}
spec:
  serviceName: files
  selector: {matchLabels: {app: files}}
  template:
    metadata: {labels: {app: files}}
    spec:
      containers:
        - name: files
          image: lab.invalid/busybox:1
          command: [sh, -c]
          args:
            - |
              trap '[ ! -e /one/slow ] || sleep 15; dd if=/dev/urandom of=/one/last bs=1M count="$(cat /one/last-words)"; echo end >>/one/log; exit' TERM
              echo start >>/one/log
              sleep inf & wait
          volumeMounts: [{name: one, mountPath: /one}, {name: two, mountPath: /two}]
  volumeClaimTemplates:
    - metadata: {name: one}
      spec: &claim {storageClassName: local-path, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - metadata: {name: two}
      spec: *claim
