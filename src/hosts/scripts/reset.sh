#!/bin/bash
# Takes this host out of repool's hands: repool-reset --yes. As a task, it is given `machine` instead.
# Packages, container images, logs and the data of volumes stay.
source host_files.sh
source wipe.sh

remove_network() {
  local unit family save
  for unit in repool-proxy.service repool-mesh.service; do
    [[ ! -e /etc/systemd/system/$unit ]] || systemctl --quiet disable --now "$unit"
    rm -f "/etc/systemd/system/$unit"
  done
  rm -rf "$CNI_FILE" /run/repool-pods
  have ip || return 0
  ip link delete "$BRIDGE" 2>/dev/null || true
  ip link delete kube-ipvs0 2>/dev/null || true
  # What kube-proxy, the kubelet and the portmap plugin leave.
  for family in ip ip6; do
    nft delete table "$family" kube-proxy 2>/dev/null || true
    save=$("${family}tables-save" 2>/dev/null) || continue
    [[ $save =~ KUBE-|CNI-HOSTPORT ]] || continue
    grep -vE 'KUBE-|CNI-(HOSTPORT|DN)-?' <<<"$save" | "${family}tables-restore" -w ||
      echo "warning: Kubernetes' ${family}tables rules stay until the next boot"
  done
}

remove_settings() {
  local proxy_unit=/etc/systemd/system/containerd.service.d/repool-proxy.conf had_proxy=
  [[ ! -e $proxy_unit ]] || had_proxy=yes
  apt-mark unhold kubeadm kubelet kubectl >/dev/null 2>&1 || true
  [[ ! -e /etc/apt/sources.list.d/repool-containerd.list ]] || apt-mark unhold containerd.io >/dev/null 2>&1 || true
  rm -rf "$CONFIG" "$SNAPSHOTS" "$proxy_unit" /usr/local/lib/repool /usr/local/sbin/repool-restore \
    /etc/modules-load.d/repool.conf /etc/sysctl.d/90-repool.conf /etc/needrestart/conf.d/repool.conf \
    /etc/apt/auth.conf.d/repool{,-containerd}.conf "${proxy_unit%/*}/10-repool-limits.conf" \
    /etc/apt/sources.list.d/repool-{kubernetes,containerd}.list /etc/apt/keyrings/repool-{kubernetes,containerd}.asc
  systemctl daemon-reload
  [[ -z $had_proxy ]] || systemctl try-restart containerd.service
}

if [[ -n ${machine:-} ]]; then
  [[ $(claimed id) == "$machine" ]] || exit 0
else
  ((EUID == 0)) || die "only root can reset this host"
  [[ -e $STATE/claim ]] || die "this host is not one of repool's"
  [[ ${1:-} == --yes ]] ||
    die "this deletes node $(claimed name) of cluster $(claimed cluster) from this host, with its etcd data and" \
      "snapshots; to go on, run: repool-reset --yes"
  [[ ! -d $TASK_AT_WORK ]] || systemctl stop repool-task.service
fi

require_claim "$(claimed id)"
install -d -m 700 "$RUN"
exec 9>"$RUN/wire.lock"
flock -w 60 9
stop_node
# From here on a reset that is cut short leaves a machine that is off, and fit only to be reset again.
put "$STATE/off" 600 yes
wipe_kubernetes
remove_network
remove_settings
host_files='' keep_files
sync -f "$KUBERNETES" 2>/dev/null || true
rm "$STATE/claim"
rm -rf "$STATE" /usr/local/sbin/repool-reset
sync -f "${STATE%/*}"
echo "The host is reset."
