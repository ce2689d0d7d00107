apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: apps
  namespace: flux-system
spec:
  url: ssh://git@git.example.com/you/apps.git
  ref: {branch: main}
  # The deploy key, which is not in Git: see ../README.md.
  secretRef: {name: apps-key}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: apps}
  path: ./clusters/prod
  prune: true
  interval: 10m
