# The agent that enforces NetworkPolicies with `podNetwork: Mesh`: kubernetes-sigs/kube-network-policies.
# Before changing the tag, compare the flags with its pkg/cmd/cmd.go, and the rights with the informers in
# cmd/kube-network-policies/standard/main.go.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-network-policies
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-network-policies
rules:
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-network-policies
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-network-policies
subjects:
  - kind: ServiceAccount
    name: kube-network-policies
    namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-network-policies
  namespace: kube-system
  labels:
    k8s-app: kube-network-policies
spec:
  selector:
    matchLabels:
      k8s-app: kube-network-policies
  template:
    metadata:
      labels:
        k8s-app: kube-network-policies
    spec:
      serviceAccountName: kube-network-policies
      hostNetwork: true
      # A node without the agent lets all traffic through, so no taint or other pod may displace it.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: agent
          image: "{imageRepository}/networking/kube-network-policies:v1.1.1"
          command: [/bin/netpol]
          args:
            # A host keeps its hostname, which is not its Node's name.
            - --hostname-override=$(NODE_NAME)
            # The mesh address. The default would also listen on the host's public address.
            - --metrics-bind-address=$(NODE_IP):9080
            # containerd 1.x has NRI off or lacks it, and its socket would give the agent control of every container.
            - --disable-nri=true
            - --fail-open=true
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            # nftables, the packet queue and conntrack are all netlink calls, which need only NET_ADMIN.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
