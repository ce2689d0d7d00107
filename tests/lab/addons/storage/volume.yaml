# A volume like the provisioner's. The scenario fills in the node.
apiVersion: v1
kind: PersistentVolume
metadata: {name: folder}
spec:
  storageClassName: local-path
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /srv}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [NODE]}]
