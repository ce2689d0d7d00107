#!/bin/bash
# Reboots the host, unless it has booted since `boot_id`.
: "${machine?}" "${boot_id?}" "${reboot_token?}" "${last_token?}"
source common.sh

require_claim "$machine"
[[ $(</proc/sys/kernel/random/boot_id) == "$boot_id" ]] || exit 0
[[ $(systemctl is-system-running || true) != stopping ]] || exit 0
put "$STATE/reboot-token" 600 "$last_token"
put "$STATE/reboot" 600 "$boot_id $reboot_token"
systemctl --no-block start reboot.target --job-mode=replace-irreversibly
