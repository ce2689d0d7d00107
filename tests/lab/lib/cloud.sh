# shellcheck shell=bash disable=SC2154
# The Hetzner stand-in, whose servers are machines from 129 on. machine/cloud-hook makes them.

# The token is in the Secret "lab-hetzner".
start_cloud() {
  [[ ! -e $lab/cloud.endpoint ]] || fail 'the cloud is up already'
  mkdir "$lab/secrets/lab-hetzner" "$lab/volumes"
  openssl rand -hex 32 >"$lab/secrets/lab-hetzner/credentials"
  (
    HCLOUD_TOKEN=$(<"$lab/secrets/lab-hetzner/credentials")
    export HCLOUD_TOKEN LAB_NAME=${lab##*/}
    # It ends with its parent, so it gets one that lasts as long as the lab.
    exec_outside setsid --fork sh -c '"$@"; exit' - /usr/bin/python3 -B "$project/tests/hcloud/stand_in" \
      --network "$subnet.128/25" --hook "$lab_source/machine/cloud-hook"
  ) </dev/null >"$lab/cloud.endpoint" 2>"$lab/cloud.log"
  wait_until 60 'the stand-in listens' grep /v1 "$lab/cloud.endpoint" "$lab/cloud.log"
}

# For the hcloud client.
use_cloud() {
  HCLOUD_ENDPOINT=$(<"$lab/cloud.endpoint") HCLOUD_TOKEN=$(<"$lab/secrets/lab-hetzner/credentials")
  export HCLOUD_ENDPOINT HCLOUD_TOKEN HCLOUD_CONFIG=$lab/hcloud.toml
}

# cloud COMMAND [JSON]: see tests/hcloud/README.md.
cloud() {
  outside curl --silent --show-error --fail-with-body --noproxy '*' --data "${2:-}" \
    "$(sed 's,/v1$,,' "$lab/cloud.endpoint")/control/$1"
}

# in_cloud JQ_FILTER: what it gives for the project's state, sorted, on one line.
in_cloud() { cloud state | jq -r "$1" | sorted; }

# servers_of POOL: their machines' numbers.
servers_of() { in_cloud ".servers[] | select(.labels[\"repool.dev/pool\"] == \"$1\").public_net.ipv4.ip | split(\".\")[3]"; }
