# One replica that takes 15 s to start, behind a load balancer and a PDB.
apiVersion: apps/v1
kind: Deployment
metadata: {name: single}
spec:
  selector: {matchLabels: {app: single}}
  template:
    metadata: {labels: {app: single}}
    spec:
      # It answers for a moment after SIGTERM, until kube-proxy has dropped it, as its own rolling update needs too.
      terminationGracePeriodSeconds: 5
      containers:
        - name: single
          image: lab.invalid/busybox:1
          command: [sh, -c, 'sleep 15; hostname >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
---
apiVersion: v1
kind: Service
metadata: {name: single}
spec:
  type: LoadBalancer
  selector: {app: single}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: single}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: single}}
---
# It cannot surge, so its image is pulled beforehand.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: stateful}
spec:
  selector: {matchLabels: {app: stateful}}
  template:
    metadata: {labels: {app: stateful}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "lab.invalid/busybox:1", command: [sleep, infinity]}]
