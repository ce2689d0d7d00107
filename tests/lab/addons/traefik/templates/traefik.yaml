apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: traefik
  annotations: {ingressclass.kubernetes.io/is-default-class: "true"}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
  - apiGroups: ["", discovery.k8s.io, networking.k8s.io]
    resources: [nodes, services, secrets, endpointslices, ingresses, ingressclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: {{ .Values.deployment.kind }}
metadata: {name: traefik}
spec:
  updateStrategy: {{ toJson .Values.updateStrategy }}
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}}
    spec:
      serviceAccountName: traefik
      containers:
        - name: traefik
          image: {{ .Values.image.registry }}/traefik:{{ .Values.image.tag }}
          args: [--providers.kubernetesingress, "--entrypoints.web.address=:8000", --ping, --global.checknewversion=false]
          ports: [{containerPort: 8000, hostPort: {{ .Values.ports.web.hostPort }}}]
          # Late, so that an add-on that does not wait for this one shows in the timestamps.
          readinessProbe: {httpGet: {path: /ping, port: 8080}, initialDelaySeconds: 5, periodSeconds: 2, timeoutSeconds: 10}
