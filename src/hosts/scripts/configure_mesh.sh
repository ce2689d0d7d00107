#!/bin/bash
# Sets up the mesh, the pod network and the API proxy, or changes their peers and servers while they run.
# `peers` has lines of "KEY ENDPOINT RANGES", and `api_servers` has addresses.
: "${machine?}" "${wiring?}" "${peers?}" "${api_servers?}" "${proxy_port?}" "${mesh_tool?}"
: "${address?}" "${service_range?}" "${pod_range?}" "${own_pod_range?}"
source common.sh

TOOL=/usr/local/lib/repool/mesh

# install_unit NAME TEXT
install_unit() {
  local file=/etc/systemd/system/$1 former
  differs "$file" "$2" || return 0
  former=$(kept "$file")
  put "$file" 644 "$2"
  # A reload is slow, and systemd finds a new unit without one.
  [[ -z $former ]] || systemctl daemon-reload
}

# start_or_reload UNIT
start_or_reload() {
  [[ -L /etc/systemd/system/multi-user.target.wants/$1 ]] || systemctl --quiet --no-reload enable "$1"
  systemctl reload-or-restart "$1" || die "cannot start $1: $(journalctl -q -u "$1" -n 8 -o cat)"
}

peer_sections() {
  local key endpoint ranges
  while read -r key endpoint ranges; do
    [[ -n $key ]] || continue
    [[ $endpoint != *:* ]] || endpoint=[$endpoint]
    printf '[Peer]\nPublicKey = %s\nEndpoint = %s:51820\nAllowedIPs = %s\nPersistentKeepalive = 25\n' \
      "$key" "$endpoint" "$ranges"
  done <<<"$peers"
}

# The ranges can change until a first init has succeeded.
drop_former_ranges() {
  if [[ ! -e $CONFIG/mesh.env ]] || ! differs "$CONFIG/mesh.env" "$own_ranges"; then return; fi
  [[ ! -e $STATE/set-up ]] ||
    die "it was set up with another network, podRange, serviceRange or podNetwork: see $CONFIG/mesh.env there"
  systemctl stop repool-mesh.service || true
  ip link delete "$BRIDGE" 2>/dev/null || true
  rm -rf "$CNI_FILE" /run/repool-pods
}

wire_mesh() {
  put "$TOOL" 755 "$mesh_tool"
  put "$CONFIG/mesh.env" 644 "$own_ranges"
  put "$CONFIG/mesh.peers" 644 "$(peer_sections)"
  install_unit repool-mesh.service "[Unit]
Description=repool: WireGuard mesh
After=network.target
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
ExecStart=$TOOL run
ExecStartPost=$TOOL up
ExecReload=$TOOL sync
ExecStopPost=$TOOL down
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target"
  [[ -e /sys/class/net/$MESH ]] || systemctl stop repool-mesh.service
  start_or_reload repool-mesh.service
}

wire_pods() {
  [[ -n $own_pod_range ]] || return 0
  local network
  network=$(
    cat <<END
{"cniVersion": "0.4.0", "name": "repool", "plugins": [
  {"type": "bridge", "bridge": "$BRIDGE", "isDefaultGateway": true, "hairpinMode": true,
   "mtu": $(<"$STATE/mesh-mtu"),
   "ipam": {"type": "host-local", "subnet": "$own_pod_range", "dataDir": "/run/repool-pods"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
  )
  if differs "$CNI_FILE" "$network"; then put "$CNI_FILE" 644 "$network"; fi
}

# A server that is not ready gets nothing: until it has read its RBAC rules, it forbids all that it is asked.
# One that allows no anonymous calls answers the check with 401. The keep-alives are for the connections from
# before a reload, whose servers are no longer checked. A failed connection only speeds up the checks: if it marked the
# server down, it would be shut down with that server's sessions, and not be tried on another.
proxy_config() {
  local server
  cat <<END
global
  user nobody
  group nogroup
  nbthread 1
  maxconn 2000
  max-spread-checks 1
  stats socket $1 mode 600 level user
defaults
  mode tcp
  timeout connect 3s
  timeout check 5s
  timeout client 4h
  timeout server 4h
  timeout client-fin 30s
  retries 3
  option redispatch 1
  option srvtcpka
  srvtcpka-idle 10s
  srvtcpka-intvl 5s
listen api
  bind 127.0.0.1:$proxy_port
  option httpchk GET /readyz
  http-check expect status 200,401
  default-server check check-ssl verify none inter 5s fastinter 1s downinter 1s rise 1 fall 3
END
  for server in $api_servers; do
    echo "  server $server $server:6443 tcp-ut 20s observe layer4 error-limit 1 on-error fastinter" \
      'on-marked-down shutdown-sessions'
  done
}

wire_proxy() {
  # A reload is only a signal. That a socket of this name appears shows that it has taken effect.
  local loaded haproxy
  loaded=/run/repool-proxy/$(proxy_config - | sha256sum | cut -c1-16)
  haproxy=$(command -v haproxy)
  put "$CONFIG/haproxy.cfg" 644 "$(proxy_config "$loaded")"
  install_unit repool-proxy.service "[Unit]
Description=repool: proxy for the Kubernetes API
After=repool-mesh.service
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=$haproxy -Ws -f $CONFIG/haproxy.cfg
ExecReload=$haproxy -c -q -f $CONFIG/haproxy.cfg
ExecReload=/bin/sh -c 'kill -USR2 \$MAINPID'
RuntimeDirectory=repool-proxy
KillMode=mixed
SuccessExitStatus=143
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target"
  if [[ ! -S $loaded ]]; then
    start_or_reload repool-proxy.service
    wait_for 30 "the API proxy to load its servers" test -S "$loaded"
  fi
  find /run/repool-proxy -type s ! -path "$loaded" -delete
}

install -d -m 700 "$RUN"
exec 9>"$RUN/wire.lock"
flock -w 60 9
require_claim "$machine"
[[ ! -e $STATE/off ]] || exit 0
own_ranges=$(declare -p address service_range pod_range own_pod_range)
drop_former_ranges
rm -f "$STATE/wiring"
wire_mesh
wire_pods
wire_proxy
put "$STATE/wiring" 600 "$wiring"
