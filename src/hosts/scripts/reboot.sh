#!/bin/bash
# A task: reboots the host, unless it has booted since `boot_id`.
: "${machine?}" "${role?}" "${boot_id?}" "${reboot_token?}" "${last_token?}"
source containers.sh

require_claim "$machine"
[[ $(</proc/sys/kernel/random/boot_id) == "$boot_id" ]] || exit 0
put "$STATE/reboot-token" 600 "$last_token"
put "$STATE/reboot" 600 "$boot_id $reboot_token"
trap 'systemctl start kubelet.service' EXIT
# systemd would stop all at once, the mesh too, so that etcd could not hand over its leadership.
[[ $role != control ]] || end_control_plane
# A moment later, so that this task is seen to end well.
systemd-run --quiet --collect --on-active=1 --timer-property=AccuracySec=100ms \
  systemctl start reboot.target --job-mode=replace-irreversibly --no-block
trap - EXIT
touch "$RUN/rebooting"
