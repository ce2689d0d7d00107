# shellcheck shell=bash disable=SC2154
# The manifest and the policy of the cluster "lab". They are JSON, so that tests can change them with jq.

# manifest VERSION CONTROL_POOLS COMPUTE_POOLS. Pools are written "NAME=N,N NAME=N", with machines' numbers.
manifest() {
  local with_sudo
  with_sudo=$(cd "$lab/machines" && { compgen -G '*/disk/etc/sudoers.d/admin' || true; } | cut -d / -f 1 | jq -s .)
  jq -n --arg version "$1" --arg control "$2" --arg compute "$3" --arg subnet "$subnet" --argjson with_sudo "$with_sudo" '
    def has_sudo: IN($with_sudo[]);
    def node: {endpoint: "\($subnet).\(.)", secretRef: {name: "lab-ssh", namespace: "lab"}}
      + if has_sudo then {username: "admin"} else {} end;
    def pool: split("=") | (.[1] | split(",") | map(tonumber)) as $machines
      | {name: .[0], nodes: $machines | map(node)} + if $machines[0] | has_sudo then {sshPort: 2222} else {} end;
    def pools: split(" ") | map(pool);
    {apiVersion: "claudie.io/v1beta1", kind: "InputManifest", metadata: {name: "lab"},
     spec: {
       nodePools: {static: (($control | pools) + ($compute | pools))},
       kubernetes: {clusters: [{
         name: "lab", $version, network: "192.168.77.0/24",
         pools: {control: $control | pools | map(.name), compute: $compute | pools | map(.name)}}]}}}'
}

# What an air-gapped site would write, and what a shared kernel needs.
policy() {
  jq -n --arg server "$package_server" --arg registry "$registry" --arg etcd "$etcd_tag" --argjson min_ready "${min_ready_seconds:-2}" \
    --rawfile key "$image/repositories/debian/Release.key" '
    def probe_rarely($name): {spec: {containers: [{$name, readinessProbe: {periodSeconds: 10}}]}};
    def patient: {timeouts: {etcdAPICall: "10m", controlPlaneComponentHealthCheck: "10m", kubernetesAPICall: "5m"}};
    {apiVersion: "repool.dev/v1", kind: "RolloutPolicy", metadata: {name: "lab"},
     spec: {
       minReadySeconds: $min_ready,
       packageRepository: {url: "http://\($server)/kubernetes/v{minor}/deb/", $key},
       imageRepository: $registry,
       # The lab has no image of the agent.
       enforceNetworkPolicies: false,
       patches: {
         # On a busy host, etcd must not take a slow leader for a dead one.
         ClusterConfiguration: {etcd: {local: {imageTag: $etcd, extraArgs: [
           {name: "heartbeat-interval", value: "300"}, {name: "election-timeout", value: "3000"}]}}},
         InitConfiguration: patient, JoinConfiguration: patient,
         UpgradeConfiguration: (patient | .timeouts.upgradeManifests = "10m"),
         # Each probe is a read by quorum. At one a second, six control nodes would take a core.
         etcd: probe_rarely("etcd"), "kube-apiserver": probe_rarely("kube-apiserver"),
         # The disk belongs to the host, so its filling up is no reason to collect images or evict pods.
         KubeletConfiguration: {oomScoreAdj: 0, imageGCHighThresholdPercent: 100,
           evictionHard: {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"}},
         # The size of the connection table is global.
         KubeProxyConfiguration: {oomScoreAdj: 0, conntrack: {maxPerCore: 0}}}}}'
}
