# Calls the Service of served.yaml by its name, from the control node, and logs each outcome.
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeSelector: {node-role.kubernetes.io/control-plane: ""}
  tolerations: [{operator: Exists}]
  containers:
    - name: client
      image: lab.invalid/busybox:1
      command: [sh, -c]
      args:
        - |
          while sleep 0.5; do
            if timeout 15 wget -qO /dev/null http://served.default.svc.cluster.local./; then echo ok; else echo failed $(date +%T); fi
          done
