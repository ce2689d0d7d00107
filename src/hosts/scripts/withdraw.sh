#!/bin/bash
# A task: stops a control node's API server, and the two programs that talk only to it. etcd runs on.
: "${machine?}"
source containers.sh

require_claim "$machine"
mkdir -p "$STATE/withdrawn"
for pod in kube-controller-manager kube-scheduler kube-apiserver; do
  [[ ! -e $MANIFESTS/$pod.yaml ]] || mv "$MANIFESTS/$pod.yaml" "$STATE/withdrawn"
done
sync -f "$STATE"
# The kubelet would do it too, but it may be the very reason why the node goes.
end_containers kube-apiserver
