# A pod network for the lab alone: machine N has 10.244.N.0/24 on a bridge, and the lab's switch carries the rest.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: pod-network}
spec:
  selector: {matchLabels: {app: pod-network}}
  template:
    metadata: {labels: {app: pod-network}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      containers:
        - name: configure
          image: lab.invalid/busybox:1
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          command: [sh, -ec]
          args:
            - |
              own=$(ip -4 address | sed -n 's|.*inet 10\.77\.0\.\([0-9]*\)/.*|\1|p')
              for number in $(seq 2 254); do
                [ "$number" = "$own" ] || ip route replace "10.244.$number.0/24" via "10.77.0.$number"
              done
              cat >/cni/draft <<END
              {"cniVersion": "0.4.0", "name": "lab", "plugins": [
                {"type": "bridge", "bridge": "lab-pods", "isDefaultGateway": true, "ipMasq": true, "mtu": 1400,
                 "ipam": {"type": "host-local", "subnet": "10.244.$own.0/24"}},
                {"type": "portmap", "capabilities": {"portMappings": true}}]}
              END
              mv /cni/draft /cni/10-lab.conflist
              exec sleep inf
          volumeMounts: [{name: cni, mountPath: /cni}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
