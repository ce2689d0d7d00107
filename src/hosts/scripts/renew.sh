#!/bin/bash
# A task: renews a control node's certificates, and restarts what reads them only when it starts.
: "${machine?}" "${kubeadm_config?}"
source certificates.sh
source control_plane_restart.sh

require_claim "$machine"
[[ -e $STATE/renewing ]] || put "$STATE/renewing" 600 "$(leaf_certificates)"
put "$TASK_AT_WORK/kubeadm.yaml" 600 "$kubeadm_config"
kubeadm certs renew all --config "$TASK_AT_WORK/kubeadm.yaml"
sync -f "$KUBERNETES"
trap finish_restarts EXIT
end_control_plane
start_control_plane
await_own_api_server
for pod in "${CONTROL_PLANE[@]}"; do PAUSE=1 wait_for 360 "$pod to start again" runs "$pod"; done
rm "$STATE/renewing"
