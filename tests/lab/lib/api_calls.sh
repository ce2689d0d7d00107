# shellcheck shell=bash disable=SC2154
# Clients that each write to one address of the API, twice a second, and note how every call went.

proxy_port=7445

# call_forever NAME ADDRESS PORT COMMAND...: COMMAND runs curl where the client is. A line is "START STATUS SECONDS".
call_forever() {
  while true; do
    "${@:4}" curl --silent --max-time 70 --output /dev/null --write-out "$EPOCHREALTIME %{http_code} %{time_total}\n" \
      --cacert "$work/certificate-authority" --cert "$work/client-certificate" --key "$work/client-key" \
      --connect-to "kubernetes:443:$2:$3" --request PATCH --header 'Content-Type: application/apply-patch+yaml' \
      --data "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: $1}, data: {at: '$EPOCHREALTIME'}}" \
      "https://kubernetes/api/v1/namespaces/default/configmaps/$1?fieldManager=lab" >>"$work/calls/$1" || true
    sleep 0.5
  done
}

has_written() { grep ' 20[01] ' "$work/calls/$1" || { tail -n 1 "$work/calls/$1" && false; }; }

start_caller() {
  mkdir -p "$work/calls"
  (enter_cgroup callers && call_forever "$@") </dev/null &>/dev/null &
  disown
  wait_until 30 "the client $1 has written" has_written "$1"
}

# call_server N: the client "server-N" calls the API server on that machine, from outside.
call_server() { start_caller "server-$1" "$subnet.$1" 6443 outside; }

# call_proxy N: the client "proxy-N" calls through that machine's proxy, as kubelets and kube-proxy do.
call_proxy() { start_caller "proxy-$1" 127.0.0.1 "$proxy_port" nsenter --target "$(init_of "$1")" --net; }

stop_callers() { remove_cgroup callers; }

# longest_call NAME: in seconds, whatever its outcome.
longest_call() { awk '$3 > most { most = $3 } END { printf "%.1f\n", most }' "$work/calls/$1"; }

# gaps NAME: the seconds between two successes that have a failure or a call of over 2 s between them, one a line.
gaps() {
  awk '$2 !~ /^20/ || $3 > 2 { away = 1 }
    $2 ~ /^20/ { if (away && last) printf "%.1f\n", $1 + $3 - last; away = 0; last = $1 + $3 }' "$work/calls/$1"
}

# describe_calls NAME
describe_calls() {
  echo "$1: $(wc -l <"$work/calls/$1") calls, the longest $(longest_call "$1") s;" \
    "away for $(gaps "$1" | awk '{ sum += $1; list = list " " $1 } END { printf "%.1f s%s", sum, NR ? ", in gaps of" list : "" }')"
}
