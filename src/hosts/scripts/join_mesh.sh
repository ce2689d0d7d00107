#!/bin/bash
# Gives the host its mesh key, and finds the address at which its peers reach it. $1 is SSH_CONNECTION.
: "${machine?}" "${host_name?}" "${ranges?}"
source common.sh
source ranges.sh

require_claim "$machine"
require_free_ranges "$ranges" "${1:-}"
[[ ! -e $STATE/mesh-key ]] || exit 0

read -r _ _ reached_at _ <<<"${1:-}"
# The address that repool dials may be a public one that the host does not see, or a tunnel's near end.
endpoint=$({ getent ahostsv4 "$host_name" || getent ahosts "$host_name" || true; } |
  awk '$1 !~ /^(127\.|::1$)/ && !n++ { print $1 }')
endpoint=${endpoint:-$reached_at}
[[ -n $endpoint && $endpoint != 127.* && $endpoint != ::1 ]] ||
  die "cannot tell at which address other hosts reach it: both $host_name and its SSH connection are loopback"

device=$(ip -o address show to "${reached_at:-$endpoint}" | awk '!n++ { print $2 }')
mtu=$(kept "/sys/class/net/$device/mtu")
# Jumbo frames may end at the next router. WireGuard takes up to 80 bytes.
((${mtu:-0} > 0 && mtu < 1500)) || mtu=1500
put "$STATE/mesh-mtu" 600 $((mtu - 80))
put "$STATE/mesh-endpoint" 600 "$endpoint"
[[ -s $CONFIG/mesh.key ]] || put "$CONFIG/mesh.key" 600 "$(wg genkey)"
public_key=$(wg pubkey <"$CONFIG/mesh.key")
put "$STATE/mesh-key" 600 "$public_key"
