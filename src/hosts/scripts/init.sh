#!/bin/bash
# A task: starts a new cluster's control plane, or with an `archive` that of a lost cluster.
: "${reboot_token?}" "${own_pod_range?}" "${encrypts?}"
source component_logs.sh
source encryption.sh
source from_archive.sh
source node.sh
source pod_check.sh
source wipe.sh

require_claim "$machine"
[[ ! -e $STATE/set-up && ! -e $STATE/began-to-join ]] ||
  die "it has been part of a cluster, which is never initialised again"
[[ -z $archive ]] || put "$STATE/restored-from" 600 "$archive"
put "$STATE/began-to-init" 600 yes
[[ -z $(kubernetes_sign) ]] || wipe_kubernetes
write_configuration
init_flags=()
[[ -z $archive ]] || unpack_archive
kubeadm init phase certs ca --config "$KUBEADM_CONFIG"
issue_api_certificate
if [[ -n $encrypts && -z $archive ]]; then
  write_encryption "$(new_encryption_key)" write
  put "$ENCRYPTED" 644 yes
fi
systemctl --quiet --no-reload enable kubelet.service
say 'running kubeadm init'
with_component_errors kubeadm init --config "$KUBEADM_CONFIG" --skip-token-print "${init_flags[@]}"
finish_control_plane
[[ -z $archive ]] || delete_lost_nodes
if [[ -n $own_pod_range ]]; then
  PAUSE=1 wait_for 60 "the Node to take its pod range" admin patch node "$(claimed name)" --type merge \
    --patch "{\"spec\": {\"podCIDR\": \"$own_pod_range\", \"podCIDRs\": [\"$own_pod_range\"]}}"
fi
PAUSE=1 wait_for 60 "the API to take the settings' digest" note_published "$settings"
require_pod_to_start
mark_set_up "$reboot_token"
rm -f "$RECEIVED"
