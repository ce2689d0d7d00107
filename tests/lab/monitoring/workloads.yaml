# A shop whose pods are Ready anywhere, but give errors on a pool named "bad"; and the monitoring that sees it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 3
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shop}}}
      containers:
        - name: shop
          image: lab.invalid/busybox:1
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          command: [sh, -c]
          args:
            - |
              case $NODE in lab-bad-*) page=error ratio=0.5 ;; *) page=fine ratio=0 ;; esac
              echo $page >/tmp/index.html
              echo "shop_error_ratio $ratio" >/tmp/metrics
              echo '{"open": true}' >/tmp/state
              exec httpd -f -p 8080 -h /tmp
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 10}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  clusterIP: None
  selector: {app: shop}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: monitoring}
data:
  prometheus.yml: |
    global: {scrape_interval: 2s, evaluation_interval: 2s}
    rule_files: [rules.yml]
    alerting: {alertmanagers: [{static_configs: [{targets: ["10.96.0.93:80"]}]}]}
    scrape_configs:
      - job_name: shop
        dns_sd_configs: [{names: [shop.default.svc.cluster.local.], type: A, port: 8080, refresh_interval: 2s}]
  rules.yml: |
    groups:
      - name: shop
        rules:
          - {alert: Watchdog, expr: vector(1)}
          - {alert: DiskSlow, expr: vector(1)}
          - {alert: BackupSlow, expr: vector(1)}
          - {alert: ShopErrors, expr: max(shop_error_ratio) > 0.1}
  alertmanager.yml: |
    route: {receiver: nobody}
    receivers: [{name: nobody}]
    inhibit_rules: [{source_matchers: [alertname="DiskSlow"], target_matchers: [alertname="BackupSlow"]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: prometheus}
spec:
  selector: {matchLabels: {app: prometheus}}
  template:
    metadata: {labels: {app: prometheus}}
    spec:
      # On the canary node, so that it has to move itself.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: lab.invalid/canary, operator: Exists}]}}
      containers:
        - name: prometheus
          image: lab.invalid/monitoring:1
          command: [prometheus, --config.file=/config/prometheus.yml, --storage.tsdb.path=/tmp/data, --rules.alert.resend-delay=2s]
          readinessProbe: {httpGet: {port: 9090, path: /-/ready}, periodSeconds: 2, timeoutSeconds: 10}
          ports: [{name: web, containerPort: 9090}]
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, configMap: {name: monitoring}}]
---
apiVersion: v1
kind: Service
metadata: {name: prometheus}
spec:
  selector: {app: prometheus}
  ports: [{name: other, port: 81, targetPort: 1}, {name: web, port: 80, targetPort: web}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: alertmanager}
spec:
  selector: {matchLabels: {app: alertmanager}}
  template:
    metadata: {labels: {app: alertmanager}}
    spec:
      # It has no volume for its silences, so it stays where no drain comes.
      nodeSelector: {repool.dev/role: control}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      containers:
        - name: alertmanager
          image: lab.invalid/monitoring:1
          command: [prometheus-alertmanager, --config.file=/config/alertmanager.yml, --storage.path=/tmp/data, --cluster.listen-address=]
          readinessProbe: {httpGet: {port: 9093, path: /-/ready}, periodSeconds: 2, timeoutSeconds: 10}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, configMap: {name: monitoring}}]
---
apiVersion: v1
kind: Service
metadata: {name: alertmanager}
spec:
  clusterIP: 10.96.0.93
  selector: {app: alertmanager}
  ports: [{port: 80, targetPort: 9093}]
