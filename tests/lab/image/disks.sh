# shellcheck shell=bash disable=SC2154
# The disks that machines start from: a fresh server's, one that is stocked with Debian's part of a node, and a layer
# that makes a cloud's image of the latter.

# make_fresh_disk FOLDER BOOTSTRAPPED REPOSITORY
make_fresh_disk() {
  local root=$1 unit
  cp -a "$2" "$root"
  install -Dm644 "$3/Release.key" "$root/etc/apt/keyrings/debian-mirror.asc"
  rm -f "$root"/etc/apt/sources.list.d/* "$root"/etc/ssh/ssh_host_* "$root/var/lib/dbus/machine-id" "$root/etc/resolv.conf"
  echo "deb [signed-by=/etc/apt/keyrings/debian-mirror.asc] http://$package_server/${3##*/}/ /" >"$root/etc/apt/sources.list"
  echo "nameserver $name_server" >"$root/etc/resolv.conf"
  install -Dm644 "$lab_source/image/files/containerd.toml" "$root/etc/containerd/config.toml"
  # containerd 1 ignores a file that has no table of hosts.
  printf 'server = "http://%s"\n[host]\n' "$registry_server" |
    install -Dm644 /dev/stdin "$root/etc/containerd/certs.d/$registry/hosts.toml"
  install -Dm644 "$lab_source/image/files/journald.conf" "$root/etc/systemd/journald.conf.d/shared-kernel.conf"
  # These would touch the shared kernel, want a console, or run on a timer.
  for unit in systemd-{modules-load,binfmt,pstore,random-seed,remount-fs,firstboot}.service \
    systemd-journald-audit.socket proc-sys-fs-binfmt_misc.{auto,}mount sys-kernel-{debug,tracing,config}.mount \
    dev-hugepages.mount getty.target console-getty.service {apt-daily,apt-daily-upgrade,fstrim,e2scrub_all}.timer \
    e2scrub_reap.service ssh.socket; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done
}

# install_on_disk FOLDER REPOSITORY PACKAGE...
install_on_disk() {
  local root=$1
  mkdir "$root/mnt/debian"
  echo 'deb [trusted=yes] file:/mnt/debian /' >"$root/mnt/sources.list"
  install <(printf '#!/bin/sh\nexit 101\n') "$root/usr/sbin/policy-rc.d" # No service starts meanwhile.
  # shellcheck disable=SC2016
  local apt=(unshare --net --mount sh -c 'mount --bind "$0" "$1/mnt/debian" && exec chroot "$@"' "$2" "$root"
    env DEBIAN_FRONTEND=noninteractive LC_ALL=C apt-get -qq
    -o Dir::Etc::SourceList=/mnt/sources.list -o Dpkg::Options::=--force-confold -o Dpkg::Use-Pty=0)
  { "${apt[@]}" update && "${apt[@]}" install --yes --no-install-recommends "${@:3}"; } &>"$root/mnt/log" ||
    fail "cannot install ${*:3}: $(tail "$root/mnt/log")"
  rm -rf "${root:?}"/mnt/* "$root/usr/sbin/policy-rc.d" "$root"/var/lib/apt/lists/_mnt_*
}

# make_stocked_disk FOLDER FRESH REPOSITORY
make_stocked_disk() {
  cp -a "$2" "$1"
  install_on_disk "$1" "$3" "${node_packages[@]}"
  mkdir -p "$1/var/lib/containerd"
}

# make_cloud_layer FOLDER STOCKED REPOSITORY SCRATCH
make_cloud_layer() {
  local root=$4/cloud
  mkdir "$1" "$root" "$root.work"
  # In a namespace, so that no mount outlasts a failure.
  # shellcheck disable=SC2016
  unshare --mount bash -ec "$(declare -f fail install_on_disk)"'
    mount -t overlay overlay -o "$0" "$1"
    install_on_disk "$@"' "lowerdir=$2,upperdir=$1,workdir=$root.work,volatile" "$root" "$3" "${cloud_packages[@]}"
  install -Dm644 "$lab_source/image/files/cloud.cfg" "$1/etc/cloud/cloud.cfg.d/99-lab.cfg"
}
