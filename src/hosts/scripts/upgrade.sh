#!/bin/bash
# A task: brings a node to a version, and to the settings that the cluster's ConfigMaps hold.
: "${commit?}"
source kubeadm_upgrade.sh
source node.sh
source extra_packages.sh
source reload_control_plane.sh
source system.sh

# kubeadm puts the former manifests back if the new ones fail, but the API may be down for minutes until then.
replace_control_plane() {
  local pod cause
  say 'upgrading the control plane'
  if kubeadm_upgrade "$@" --config "$KUBEADM_CONFIG"; then return; fi
  pod=$(last_replaced_pod)
  # Any other failure has taken nothing down, and may well pass.
  [[ -n $pod ]] && grep -qE 'tried to recover everything|Failed to upgrade etcd' "$KUBEADM_LOG" || exit 1
  cause=$(replacement_errors "$pod")
  cause=${cause:-$(grep -i '^error' "$KUBEADM_LOG" | tail -n 1 || true)}
  note_failed_change "$commit" "$cause"
  say "the new $pod has failed"
  undo_files_of_control_plane
  die "the new $pod did not come up, so kubeadm put the former one back; $cause"
}

upgrade_control_plane() {
  local configured containers
  issue_api_certificate
  PAUSE=1 wait_for 120 "the API" admin get --raw /readyz
  configured=$(admin -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' |
    sed -n 's/^kubernetesVersion: v//p')
  containers=$(ctr tasks list --quiet)
  if dpkg --compare-versions "$configured" lt "$version"; then
    replace_control_plane apply "v$version"
  elif [[ $configured == "$version" ]]; then
    replace_control_plane node
  else
    die "the control plane is on its way to v$configured, so no control node can be set up for v$version"
  fi
  reload_control_plane "$commit" "$containers"
  # Each upgrade leaves a copy of etcd's data, and kubeadm needs it only to roll back.
  rm -rf "$KUBERNETES"/tmp/kubeadm-backup-etcd-*
}

# Prints the control plane's containers, if they are those that the kubelet now wants.
wanted_containers() {
  local wanted pod id uid
  wanted=$(admin --server "$(own_api_server)" get --raw "/api/v1/nodes/$(claimed name)/proxy/pods") || return
  for pod in "${CONTROL_PLANE[@]}"; do
    id=$(running_containers "$pod" | tail -n 1)
    [[ -n $id ]] || die "$pod does not run"
    uid=$(ctr containers info "$id" | sed -n 's/^ *"io.kubernetes.pod.uid": \("[^"]*"\).*/\1/p')
    [[ $wanted == *"\"uid\":$uid"* ]] || die "$pod is yet to be replaced"
    echo "$id"
  done
}

# A kubelet of another version may replace the static pods, some seconds after its start. If the upgrade were
# over by then, the next control node could go down at the same time.
control_plane_has_settled() {
  local before
  before=$(wanted_containers) || return
  [[ -n $restarts_control_plane ]] || { sleep 3 && [[ $(wanted_containers) == "$before" ]]; }
}

kubelet_is_up() { : </dev/tcp/127.0.0.1/10250 || : <"/dev/tcp/$(claimed mesh-address)/10250"; }

# kubeadm 1.34.0 and 1.34.1 take the host's name for the Node's.
upgrade_compute_node() {
  # shellcheck disable=SC2016
  unshare --uts sh -c 'hostname "$1" && exec kubeadm upgrade node --config "$2"' - "$(claimed name)" "$KUBEADM_CONFIG"
}

# upgrade_to VERSION. The kubelet comes last, so it shows how far a task got that was cut short.
upgrade_to() {
  say "upgrading to $1"
  install_kubernetes "$1" kubeadm
  configure_containerd
  if [[ $role == control ]]; then upgrade_control_plane; else upgrade_compute_node; fi
  disable_swap
  install_kubernetes "$1" kubelet kubectl
  systemctl daemon-reload
  if [[ -n $restarts_control_plane ]]; then
    end_control_plane
    start_control_plane
  else
    systemctl restart kubelet.service
  fi
  (wait_for 120 "the kubelet to start" kubelet_is_up) ||
    die "the kubelet does not start: $(journalctl -q -u kubelet.service -n 5 -o cat)"
}

require_claim "$machine"
[[ -e $STATE/set-up ]] || die "it is not a node yet"
# prepare_upgrade.sh has left apt with all that one minor release takes. A second try asks the repositories again.
[[ -e $STATE/upgrading || ! -e $STATE/upgrade-prepared || -n $(minors_between) ]] || keeps_apt_lists=yes
[[ -e $STATE/upgrading ]] || put "$STATE/upgrading" 600 yes
restarts_control_plane=''
if [[ $role == control ]]; then
  trap finish_restarts EXIT
  # A kubelet of another minor release hashes the manifests in another way, and would replace all four pods at once.
  [[ $(minor_of "$(installed_version kubelet)") == "$(minor_of "$version")" ]] || restarts_control_plane=yes
fi
write_configuration
install_packages
upgrade_os
install_containerd
# Each minor's kubeadm migrates the node's files only from the one before. A control node never lags so far.
for minor in $(minors_between) "$version"; do upgrade_to "$minor"; done
if [[ $role == control ]]; then
  point_kubelet_at "$(own_api_server)"
  PAUSE=1 wait_for 300 "the control plane to run under the new kubelet" control_plane_has_settled
  await_own_api_server
fi
keep_files
sync -f /usr/bin "$KUBERNETES" /var/lib/kubelet
put "$STATE/settings" 600 "$settings"
rm -f "$STATE"/{failed-change,upgrade-prepared,upgrading}
