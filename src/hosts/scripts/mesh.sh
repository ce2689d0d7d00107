#!/bin/bash
# The steps of repool-mesh.service: run, up, sync (a reload) and down.
source common.sh
# shellcheck source=/dev/null
. "$CONFIG/mesh.env"
: "${address?}" "${service_range?}" "${pod_range?}" "${own_pod_range?}"

run() {
  if ip link add "$MESH" type wireguard 2>/dev/null; then exec sleep infinity; fi
  # Some releases of Debian's package call it wireguard.
  exec "$(command -v wireguard-go || command -v wireguard)" --foreground "$MESH"
}

sync_peers() {
  printf '[Interface]\nListenPort = 51820\nPrivateKey = %s\n%s\n' "$(<"$CONFIG/mesh.key")" \
    "$(<"$CONFIG/mesh.peers")" | wg syncconf "$MESH" /dev/stdin
}

# pod_rules COMMAND: calls it with each rule's table, chain and the rest.
pod_rules() {
  [[ -n $own_pod_range ]] || return 0
  "$1" nat POSTROUTING -s "$own_pod_range" ! -d "$pod_range" ! -o "$MESH" -j MASQUERADE
  # Docker and ufw have the host drop what it would forward.
  "$1" filter FORWARD -i "$BRIDGE" -j ACCEPT
  "$1" filter FORWARD -i "$MESH" -o "$BRIDGE" -j ACCEPT
  "$1" filter FORWARD -o "$BRIDGE" -m conntrack --ctstate RELATED,ESTABLISHED,DNAT -j ACCEPT
}
add_rule() { iptables -w -t "$1" -C "${@:2}" 2>/dev/null || iptables -w -t "$1" -A "${@:2}"; }
delete_rule() { iptables -w -t "$1" -D "${@:2}" 2>/dev/null || true; }

# Without asking wg, which would take wireguard-go's socket for stale until that listens, and delete it.
device_is_ready() {
  [[ -e /sys/class/net/$MESH ]] || return
  [[ ! -e /sys/class/net/$MESH/tun_flags || $(ss -xH state listening) == *"/wireguard/$MESH.sock"* ]]
}

up() {
  wait_for 30 "the device $MESH" device_is_ready
  sync_peers
  ip address replace "$address" dev "$MESH"
  ip link set "$MESH" mtu "$(<"$STATE/mesh-mtu")" up
  # A Service's address needs some route before it is translated, and the host may have no default one.
  ip route replace "$service_range" dev "$MESH" src "${address%/*}"
  [[ -z $own_pod_range ]] || ip route replace "$pod_range" dev "$MESH" src "${address%/*}"
  pod_rules add_rule
}

down() {
  pod_rules delete_rule
  ip link delete "$MESH" 2>/dev/null || true
}

case ${1:-} in
  run) run ;;
  up) up ;;
  sync) sync_peers ;;
  down) down ;;
  *) die "usage: $0 run|up|sync|down" ;;
esac
