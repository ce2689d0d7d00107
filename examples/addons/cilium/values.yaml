# Each node's share of podRange. Cilium's own default, 10.0.0.0/8, overlaps the Service range.
ipam:
  mode: kubernetes

# A Node's address is its mesh address, so the tunnel runs inside WireGuard and needs no encryption of its own.
routingMode: tunnel
tunnelProtocol: vxlan
# The MTU of the device repool0, which is 80 less than the host's. Cilium subtracts the tunnel's share.
MTU: 1420

# repool's proxy on every node, in front of all API servers.
k8sServiceHost: 127.0.0.1
k8sServicePort: 7445

# repool runs kube-proxy. Beside kube-proxy, hostPort needs the portmap plugin, which repool installs.
kubeProxyReplacement: false
cni:
  chainingMode: portmap

# The default of two replicas needs two nodes, and a third during a drain.
operator:
  replicas: 1
