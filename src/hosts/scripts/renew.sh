#!/bin/bash
# A task: renews a control node's certificates, and restarts what reads them only when it starts.
: "${machine?}" "${kubeadm_config?}"
source certificates.sh
source containers.sh
source control_plane.sh

require_claim "$machine"
[[ -e $STATE/renewing ]] || put "$STATE/renewing" 600 "$(leaf_certificates)"
put "$TASK_AT_WORK/kubeadm.yaml" 600 "$kubeadm_config"
kubeadm certs renew all --config "$TASK_AT_WORK/kubeadm.yaml"
sync -f "$KUBERNETES"
trap 'systemctl start kubelet.service' EXIT
end_control_plane
systemctl start kubelet.service
await_own_api_server
for pod in "${CONTROL_PLANE[@]}"; do PAUSE=1 wait_for 360 "$pod to start again" runs "$pod"; done
rm "$STATE/renewing"
