# shellcheck shell=bash
source containers.sh

# Deepest first.
kubelet_mounts() {
  findmnt --raw --noheadings --output TARGET |
    awk -v folder="$(realpath -m /var/lib/kubelet)/" 'index($0, folder) == 1' | sort -r
}

# To delete the kubelet's folder with a volume still mounted in it would delete the volume's data.
unmount_volumes() {
  local target
  while read -r target; do
    target=$(printf %b "$target")
    timeout 20 umount --no-canonicalize "$target" || umount --no-canonicalize --lazy "$target" || true
  done < <(kubelet_mounts)
  [[ -z $(kubelet_mounts) ]] || die "cannot unmount $(kubelet_mounts | head -n 1), so nothing was deleted"
}

# Undoes a kubeadm init or join on this host alone. The cluster, and etcd's membership, are not touched.
wipe_kubernetes() {
  local etcd_data
  etcd_data=$(etcd_flag data-dir)
  stop_node
  unmount_volumes
  rm -rf --one-file-system "${etcd_data:-/var/lib/etcd}"/{member,before-restore-*,restoring}
  # With these, kubeadm would first ask the cluster, which may be gone.
  rm -f "$KUBERNETES"/{admin,super-admin,kubelet,bootstrap-kubelet,controller-manager,scheduler}.conf
  if have kubeadm && have containerd; then
    kubeadm reset --force --skip-phases remove-etcd-member --cri-socket unix:///run/containerd/containerd.sock
  fi
  # tmp has the copies of etcd's data that upgrades leave.
  rm -rf --one-file-system "$PKI" "$KUBERNETES/tmp" "${MANIFESTS:?}"/* /var/lib/kubelet/pki
  rm -rf "${STATE:?}"/{withdrawn,stood-down,api-names,upgrading,renewing,failed-change}
}
