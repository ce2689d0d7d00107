#!/bin/bash
# A task: renews a control node's certificates, and restarts what reads them only when it starts.
: "${machine?}" "${kubeadm_config?}"
source certificates.sh
source containers.sh
source control_plane.sh

runs() { [[ -n $(running_containers "$1") ]]; }

require_claim "$machine"
[[ -e $STATE/renewing ]] || put "$STATE/renewing" 600 "$(leaf_certificates)"
put "$TASK_AT_WORK/kubeadm.yaml" 600 "$kubeadm_config"
kubeadm certs renew all --config "$TASK_AT_WORK/kubeadm.yaml"
sync -f "$KUBERNETES"
for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
  end_containers "$pod"
  PAUSE=1 wait_for 360 "$pod to start again" runs "$pod"
  # The other two would give up on an API server that is still starting.
  [[ $pod != kube-apiserver ]] || await_own_api_server
done
rm "$STATE/renewing"
