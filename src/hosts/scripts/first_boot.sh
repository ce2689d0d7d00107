#!/bin/bash
# A task: what a cloud's server needs before it is like any other host. `disk_paths` has a line for each place
# at which its data disk may appear, and is empty if it has none.
: "${machine?}" "${disk_paths?}"
source common.sh

sshd_shows() { [[ $(ssh-keyscan -t ecdsa 127.0.0.1 2>/dev/null) == *"$1"* ]]; }

# From OpenSSH 9.8 on, sshd reads its keys only when it starts or is reloaded.
sshd_comes_to_show() {
  systemctl try-reload-or-restart ssh.service || true
  (wait_for 10 sshd sshd_shows "$1") 2>/dev/null
}

# Pods can read the first key from the metadata service, so later runs go by one that never left the host.
make_own_host_key() {
  local file=/etc/ssh/ssh_host_ecdsa_key key
  [[ ! -e $STATE/own-host-key ]] || return 0
  rm -f "$file" "$file.pub"
  ssh-keygen -q -t ecdsa -N '' -C '' -f "$file"
  sync "$file"
  key=$(cut -d ' ' -f 1,2 "$file.pub")
  if ! sshd_comes_to_show "$key"; then
    # Its configuration names other keys, so this adds one and takes none away.
    put /etc/ssh/sshd_config.d/repool-host-key.conf 644 "HostKey $file"
    sshd_comes_to_show "$key" || {
      rm /etc/ssh/sshd_config.d/repool-host-key.conf
      die "sshd does not use $file, and its first host key is one that pods can read; allow ECDSA host keys"
    }
  fi
  put "$STATE/own-host-key" 600 "$key"
}

find_disk() {
  local path
  while read -r path; do
    if [[ -b $path ]]; then
      echo "$path"
      return
    fi
  done <<<"$disk_paths"
  echo "there is no ${disk_paths//$'\n'/ or }"
  return 1
}

mount_disk() {
  local disk status=0 uuid
  ! mountpoint -q "$DATA" || return 0
  wait_for 120 "the data disk" find_disk
  disk=$(find_disk)
  # Only 2 says that it holds nothing at all, not even a partition table.
  blkid -p "$disk" >/dev/null || status=$?
  ((status != 2)) || mkfs.ext4 -q -m 0 "$disk"
  uuid=$(blkid -p -o value -s UUID "$disk") || true
  [[ -n $uuid ]] || die "$disk is neither blank nor one file system, so it was left alone"
  mkdir -p "$DATA"
  # While the disk is missing, nothing can be written in its place.
  chattr +i "$DATA" 2>/dev/null || true
  grep -qs " $DATA " /etc/fstab ||
    put /etc/fstab 644 "$(kept /etc/fstab)"$'\n'"UUID=$uuid $DATA auto defaults,nofail 0 2"
  # The kubelet waits for it, but runs without it.
  put /etc/systemd/system/kubelet.service.d/20-repool-data.conf 644 $'[Unit]\nAfter=opt-claudie-data.mount'
  mount "$disk" "$DATA"
  systemctl daemon-reload
}

require_claim "$machine"
# It may yet install packages, or grow the root file system. What it has failed at shows later, if it matters.
if have cloud-init; then timeout 600 cloud-init status --wait >/dev/null || true; fi
make_own_host_key
[[ -z $disk_paths ]] || mount_disk
put "$STATE/first-boot" 600 yes
