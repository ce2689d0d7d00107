# metrics-server, for `kubectl top` and HorizontalPodAutoscalers.
# It needs no --kubelet-insecure-tls, because the cluster's authority signs the kubelets' certificates.
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: prod
spec:
  addons:
    - name: metrics-server
      namespace: kube-system
      helm:
        repository: https://kubernetes-sigs.github.io/metrics-server
        chart: metrics-server
        version: 3.13.1
