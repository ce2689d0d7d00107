# What the demo runs: a Deployment with no budget, and a StatefulSet with one.
# The annotations make the sandbox's pods take a moment, as real ones do.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        sandbox.repool.dev/ready-after: 1s
        sandbox.repool.dev/stop-after: 1s
    spec:
      containers:
        - {name: web, image: nginx}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations:
        sandbox.repool.dev/ready-after: 2s
        sandbox.repool.dev/stop-after: 2s
    spec:
      containers:
        - {name: db, image: postgres}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: db}
