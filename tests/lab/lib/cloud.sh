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
    exec_outside setsid --fork sh -c '"$@"; exit' - /usr/bin/python3 -B "$project/tests/support/hcloud/stand_in" \
      --network "$subnet.128/25" --hook "$lab_source/machine/cloud-hook"
  ) </dev/null >"$lab/cloud.endpoint" 2>"$lab/cloud.log"
  wait_until 60 'the stand-in listens' grep /v1 "$lab/cloud.endpoint" "$lab/cloud.log"
}

# For the hcloud client.
use_cloud() {
  HCLOUD_ENDPOINT=$(<"$lab/cloud.endpoint") HCLOUD_TOKEN=$(<"$lab/secrets/lab-hetzner/credentials")
  export HCLOUD_ENDPOINT HCLOUD_TOKEN HCLOUD_CONFIG=$lab/hcloud.toml
}

# cloud COMMAND [JSON]: see tests/support/hcloud/README.md.
cloud() {
  outside curl --silent --show-error --fail-with-body --noproxy '*' --data "${2:-}" \
    "$(sed 's,/v1$,,' "$lab/cloud.endpoint")/control/$1"
}

# in_cloud JQ_FILTER: what it gives for the project's state, sorted, on one line.
in_cloud() { cloud state | jq -r "$1" | sorted; }

# servers_of POOL: their machines' numbers.
servers_of() { in_cloud ".servers[] | select(.labels[\"repool.dev/pool\"] == \"$1\").public_net.ipv4.ip | split(\".\")[3]"; }

server_id() { in_cloud ".servers[] | select(.public_net.ipv4.ip == \"$subnet.$1\").id"; }

start_cloud_for_repool() {
  start_cloud
  export HCLOUD_ENDPOINT REPOOL_SSH_KEY=$lab/secrets/lab-ssh/privatekey
  HCLOUD_ENDPOINT=$(<"$lab/cloud.endpoint")
}

# add_server_pools POOL SERVER_TYPE IMAGE: gives the manifest one control server, and two compute servers with disks.
add_server_pools() {
  # shellcheck disable=SC2016
  edit manifest --arg name "$1" --arg serverType "$2" --arg image "$3" '
    def in_nuremberg: .providerSpec = {name: "hetzner", region: "nbg1", zone: "nbg1-dc3"};
    .spec.providers = [{name: "hetzner", providerType: "hetzner", secretRef: {name: "lab-hetzner", namespace: "lab"}}]
    | .spec.nodePools.dynamic = ([{name: "control", serverType: "cpx22", image: "debian-12", count: 1},
                                  {$name, $serverType, $image, count: 2, storageDiskSize: 50}] | map(in_nuremberg))
    | .spec.kubernetes.clusters[0].pools |= {control: ["control"], compute: (.compute + [$name])}'
}

# expect_volumes N...: each has its volume mounted, and there are no others of ours.
expect_volumes() {
  local number device
  for number; do
    device=$(in_cloud ".volumes[] | select((.server | tostring) == \"$(server_id "$number")\" and .size == 50).linux_device")
    expect_equal "what machine $number has mounted" "$(on "$number" findmnt --noheadings --output SOURCE /opt/claudie/data)" \
      "$(on "$number" realpath "$device")"
  done
  expect_equal 'the number of our volumes' "$(in_cloud '[.volumes[] | select(.name != "theirs")] | length')" $#
}
