# shellcheck shell=bash
# Restarts a control plane so that no caller hangs on it. A script that does so traps EXIT with finish_restarts.
source containers.sh
source control_plane.sh

# An API server opens its port seconds before it answers there. A caller that is refused can go to another at once.
# This host's programs still get through, except the proxy. The rule expires, should this task be killed.
refuse_api_calls() {
  nft -f - <<'END' || echo 'warning: nft cannot close port 6443, so calls may hang while the API server starts'
table inet repool-api
delete table inet repool-api
table inet repool-api {
  set closed { type inet_service; flags timeout; elements = { 6443 timeout 2m }; }
  chain input { type filter hook input priority -1; iif != lo tcp dport @closed reject with tcp reset; }
  chain output { type filter hook output priority -1; oif lo tcp dport @closed meta skuid nobody reject with tcp reset; }
}
END
}

accept_api_calls() { nft delete table inet repool-api 2>/dev/null || true; }

end_readiness_check() {
  [[ -n ${readiness_check:-} ]] || return 0
  kill "$readiness_check" 2>/dev/null || true
  wait "$readiness_check" || true
  readiness_check=''
}

# After end_control_plane. It does not wait for the API server.
start_control_plane() {
  end_readiness_check
  refuse_api_calls
  systemctl start kubelet.service
  (
    until own_api_server_is_ready &>/dev/null; do sleep 0.3; done
    accept_api_calls
  ) &
  readiness_check=$!
}

finish_restarts() {
  end_readiness_check
  accept_api_calls
  systemctl start kubelet.service
}
