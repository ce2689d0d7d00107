#!/bin/bash
# A task: joins the cluster. A control node is given the cluster's `authorities`, as from authorities.sh.
: "${reboot_token?}" "${discovery?}" "${authorities?}"
source component_logs.sh
source node.sh
source pod_check.sh

require_claim "$machine"
[[ ! -e $STATE/set-up ]] || exit 0
put "$STATE/began-to-join" 600 yes
write_configuration
put "$TASK_AT_WORK/discovery.conf" 600 "$discovery"
if [[ $role == control ]]; then
  mkdir -p "$PKI"
  # By a pipe, since bash may keep a here-string in a file.
  printf %s "$authorities" | base64 -d | tar -x -C "$PKI"
  issue_api_certificate
fi
# Beforehand, since an etcd member that already votes has to come back after a reboot.
systemctl --quiet --no-reload enable kubelet.service
say 'running kubeadm join'
with_component_errors kubeadm join --config "$KUBEADM_CONFIG"
[[ $role != control ]] || finish_control_plane
require_pod_to_start
mark_set_up "$reboot_token"
