# A web server on each compute node, behind a Service. After SIGTERM it counts the seconds on its machine's disk
# until it is killed.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 15
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
      containers:
        - name: web
          image: lab.invalid/busybox:1
          command: [sh, -c]
          args:
            - |
              trap 'stopped=$(date +%s)' TERM
              hostname >/tmp/index.html
              httpd -f -p 8080 -h /tmp &
              wait
              while true; do
                echo $(( $(date +%s) - stopped )) >>"/disk/$HOSTNAME.seconds-since-sigterm"
                sleep 0.2
              done
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 10}
          resources: {requests: {cpu: 500m}}
          volumeMounts: [{name: disk, mountPath: /disk}]
      volumes: [{name: disk, hostPath: {path: /var/tmp}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
