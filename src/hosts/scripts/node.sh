# shellcheck shell=bash
# What init, join and upgrade share. `pod_patches` has lines of "NAME JSON".
: "${machine?}" "${role?}" "${kubeadm_config?}" "${pod_patches?}" "${settings?}"
: "${certificate_config?}" "${api_names?}" "${restore_tool?}" "${kubelet_patch?}" "${sets_resolv_conf?}"
source control_plane.sh
source host_files.sh

KUBEADM_CONFIG=$TASK_AT_WORK/kubeadm.yaml

# kubeadm may have stored the first host's for all. systemd-resolved's stub is out of a pod's reach.
own_resolv_conf() {
  if systemctl --quiet is-active systemd-resolved.service; then
    echo /run/systemd/resolve/resolv.conf
  else
    echo /etc/resolv.conf
  fi
}

write_configuration() {
  local name patch
  write_files
  load_files
  put "$KUBEADM_CONFIG" 600 "$kubeadm_config"
  rm -rf "$CONFIG/patches"
  put "$CONFIG/patches/kubeletconfiguration0+merge.json" 600 "$kubelet_patch"
  if [[ -n $sets_resolv_conf ]]; then
    put "$CONFIG/patches/kubeletconfiguration1+merge.json" 600 "{\"resolvConf\": \"$(own_resolv_conf)\"}"
  fi
  [[ $role == control ]] || return 0
  while read -r name patch; do
    [[ -z $name ]] || put "$CONFIG/patches/$name+strategic.json" 600 "$patch"
  done <<<"$pod_patches"
  put /usr/local/sbin/repool-restore 755 "$restore_tool"
}

# kubeadm would give every API server the same names, and would never add one to a certificate that exists.
# A running API server picks up the new one by itself.
issue_api_certificate() {
  if [[ -e $PKI/apiserver.crt ]] && ! differs "$STATE/api-names" "$api_names"; then return; fi
  local folder=$TASK_AT_WORK/pki
  install -d -m 700 "$folder"
  ln -sf "$PKI"/ca.{crt,key} "$folder"
  put "$folder/kubeadm.yaml" 600 "$certificate_config"
  kubeadm init phase certs apiserver --config "$folder/kubeadm.yaml"
  put "$PKI/apiserver.key" 600 "$(<"$folder/apiserver.key")"
  put "$PKI/apiserver.crt" 644 "$(<"$folder/apiserver.crt")"
  put "$STATE/api-names" 600 "$api_names"
}

# Through the proxy, a control node's kubelet could meet an API server older than itself during an upgrade.
finish_control_plane() {
  point_kubelet_at "$(own_api_server)"
  await_own_api_server
}

# mark_set_up REBOOT_TOKEN
mark_set_up() {
  sync -f "$KUBERNETES" /var/lib/kubelet
  put "$STATE/settings" 600 "$settings"
  keep_files
  # Without the token, the node gets its turn to reboot.
  [[ -e $RUN/new-kernel ]] || put "$STATE/reboot-token" 600 "$1"
  put "$STATE/set-up" 600 yes
}
