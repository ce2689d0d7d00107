#!/bin/bash
# A task: fetches and checks all that an upgrade needs, and stops no container. `arguments` has lines of
# "COMPONENT ARGUMENT".
: "${machine?}" "${role?}" "${preparation?}" "${kubeadm_config?}" "${arguments?}"
source extra_packages.sh
source host_files.sh
source images.sh
source system.sh

CONFIG_FILE=$TASK_AT_WORK/kubeadm.yaml
WORK=$STATE/preparing

tidy() {
  undo_files /etc/apt
  undo_files /etc/containerd/certs.d
  if mountpoint -q "$WORK/image"; then ctr images unmount --rm "$WORK/image" >/dev/null; fi
  rm -rf --one-file-system "$WORK"
}

# Sets `kubeadm` to that of `version`, which is not installed yet.
unpack_kubeadm() {
  kubeadm=kubeadm
  find_packages "$version" kubeadm
  ((${#pinned[@]})) || return 0
  dpkg-deb --extract /var/cache/apt/archives/kubeadm_"${pinned[0]#*=}"_*.deb "$WORK/kubeadm" 2>/dev/null ||
    (cd "$WORK" && patiently apt-get -q -o APT::Sandbox::User=root download "${pinned[0]}" && dpkg-deb --extract ./*.deb kubeadm)
  kubeadm=$WORK/kubeadm/usr/bin/kubeadm
}

# A component parses its arguments before it prints its version.
check_arguments() {
  local image own output
  mapfile -t own < <(sed -n "s/^$1 //p" <<<"$arguments")
  ((${#own[@]})) || return 0
  image=$("$kubeadm" config images list --config "$CONFIG_FILE" | grep "/$1:")
  mkdir -p "$WORK/image"
  # An image that is built in another way is left for kubeadm to try.
  ctr images mount "$image" "$WORK/image" >/dev/null || return 0
  if chroot "$WORK/image" "$1" --version &>/dev/null && ! output=$(chroot "$WORK/image" "$1" --version "${own[@]}" 2>&1); then
    die "$1 $version does not accept the policy's extraArgs: $(grep -m 1 -iE '^error|^flag |^invalid' <<<"$output" || head -n 1 <<<"$output")"
  fi
  ctr images unmount --rm "$WORK/image" >/dev/null
}

require_claim "$machine"
require_supported_cgroups
tidy
trap tidy EXIT
mkdir "$WORK"
# Only for the downloads, since the commit may yet be reverted.
write_files /etc/apt
write_files /etc/containerd/certs.d
install_packages --download-only
upgrade_os --download-only
say "downloading Kubernetes $version"
for minor in $(minors_between) "$version"; do download_kubernetes "$minor" kubeadm kubelet kubectl; done
download_containerd
unpack_kubeadm
put "$CONFIG_FILE" 600 "$kubeadm_config"
say 'checking the settings'
"$kubeadm" config validate --config "$CONFIG_FILE" >/dev/null
if [[ $role == control ]]; then
  pull_images "$kubeadm" "$CONFIG_FILE"
  for pod in "${CONTROL_PLANE[@]}"; do check_arguments "$pod"; done
else
  # No pod starts without the first. Only kubeadm pulls with containerd's mirrors and logins, and it takes all or none.
  pull_images "$kubeadm" "$CONFIG_FILE" '/(pause|kube-proxy):'
fi
put "$STATE/upgrade-prepared" 600 "$preparation"
