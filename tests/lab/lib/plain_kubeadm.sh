# shellcheck shell=bash disable=SC2154
# A cluster built and upgraded as kubeadm's manual has it, one host after another, with the lab's patches. It has no
# mesh and no proxy, and takes no snapshot. Machine 11 is the first control node.

plain_kubectl() { on 11 kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s "$@"; }

# retry COMMAND...: at short intervals, so that little of a phase's time is the benchmark's own.
retry() {
  local deadline=$((SECONDS + 600))
  until "$@"; do
    ((SECONDS < deadline)) || fail "this kept failing: $*"
    sleep 0.3
  done
}

# plain_config N VERSION: writes all of kubeadm's documents to the machine, a file for each command.
plain_config() {
  local command
  for command in init join upgrade; do
    policy | jq --raw-output --arg command "$command" --arg address "$subnet.$1" --arg first "$subnet.11" --arg version "v$2" \
      --argjson control "$(($1 < 20))" '
      .spec as $spec | def document($api; $kind): {apiVersion: $api, $kind} * . * $spec.patches[$kind];
      def kubeadm($kind): document("kubeadm.k8s.io/v1beta4"; $kind);
      {advertiseAddress: $address} as $own | {directory: "/root/patches"} as $patches
      | {init: [
          ({localAPIEndpoint: $own, $patches, certificateKey: ("0" * 64), bootstrapTokens: [{token: "labben.0123456789abcdef"}]}
           | kubeadm("InitConfiguration")),
          ({kubernetesVersion: $version, imageRepository: $spec.imageRepository, controlPlaneEndpoint: "\($first):6443",
            networking: {podSubnet: "10.244.0.0/16"}} | kubeadm("ClusterConfiguration")),
          ({resolvConf: "/etc/resolv.conf"} | document("kubelet.config.k8s.io/v1beta1"; "KubeletConfiguration")),
          ({} | document("kubeproxy.config.k8s.io/v1alpha1"; "KubeProxyConfiguration"))],
         join: [{$patches, discovery: {bootstrapToken: {token: "labben.0123456789abcdef", apiServerEndpoint: "\($first):6443",
                                                        unsafeSkipCAVerification: true}}}
                + if $control == 1 then {controlPlane: {localAPIEndpoint: $own, certificateKey: ("0" * 64)}} else {} end
                | kubeadm("JoinConfiguration")],
         upgrade: [{apply: {forceUpgrade: true, $patches, ignorePreflightErrors: ["CreateJob"]}, node: {$patches}}
                   | kubeadm("UpgradeConfiguration")]}
      | .[$command][] | "---\n\(tojson)"' | on "$1" tee "/root/$command.yaml" >/dev/null
  done
  on "$1" mkdir -p /root/patches
  for command in etcd kube-apiserver; do
    policy | jq ".spec.patches[\"$command\"]" | on "$1" tee "/root/patches/$command.json" >/dev/null
  done
}

# plain_repository N VERSION
plain_repository() {
  on "$1" tee /etc/apt/keyrings/kubernetes.asc <"$image/repositories/debian/Release.key"
  on "$1" tee /etc/apt/sources.list.d/kubernetes.list \
    <<<"deb [signed-by=/etc/apt/keyrings/kubernetes.asc] http://$package_server/kubernetes/v${2%.*}/deb/ /"
  on "$1" apt-get -q update
}

# plain_install N VERSION PACKAGE...
plain_install() {
  local packages=("${@:3}")
  on "$1" env DEBIAN_FRONTEND=noninteractive apt-get -q -y --allow-change-held-packages --no-install-recommends install \
    "${packages[@]/%/=$2-*}"
  on "$1" apt-mark hold "${packages[@]}"
}

# plain_prepare N VERSION
plain_prepare() {
  plain_repository "$1" "$2"
  plain_install "$1" "$2" kubeadm kubelet kubectl
  # shellcheck disable=SC2016
  on "$1" bash -ec '
    sysctl net.ipv4.ip_forward=1
    cri="plugins.\"io.containerd.grpc.v1.cri\""
    sed -i "/^\[$cri\]/a sandbox_image = \"$1/pause:3.10\"" /etc/containerd/config.toml
    printf "%s\n" "[$cri.cni]" "bin_dir = \"/usr/lib/cni\"" "[$cri.containerd.runtimes.runc]" \
      "runtime_type = \"io.containerd.runc.v2\"" "options.SystemdCgroup = true" >>/etc/containerd/config.toml
    mkdir -p /etc/cni/net.d
    cat >/etc/cni/net.d/10-bridge.conflist
    systemctl enable containerd kubelet
    systemctl restart containerd' - "$registry" <<END
{"cniVersion": "0.4.0", "name": "plain", "plugins": [{"type": "bridge", "isDefaultGateway": true, "ipMasq": true,
  "ipam": {"type": "host-local", "subnet": "10.244.$1.0/24"}}]}
END
}

# plain_is_ready N VERSION: the Node, and a control node's API server.
plain_is_ready() {
  prints "v$2 True" plain_kubectl get node "host$1" \
    -o 'jsonpath={.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status}' || return
  (($1 > 20)) || plain_kubectl --server "https://$subnet.$1:6443" get --raw /readyz
}

# plain_set_up N VERSION: init or join.
plain_set_up() {
  if (($1 == 11)); then
    on 11 kubeadm init --config /root/init.yaml --upload-certs
  else
    on "$1" kubeadm join --config /root/join.yaml
  fi
}

# plain_upgrade N VERSION
plain_upgrade() {
  plain_install "$1" "$2" kubeadm
  if (($1 == 11)); then
    on 11 kubeadm upgrade apply "v$2" --config /root/upgrade.yaml
  else
    retry on "$1" kubeadm upgrade node --config /root/upgrade.yaml
  fi
  plain_install "$1" "$2" kubelet kubectl
  on "$1" systemctl daemon-reload
  on "$1" systemctl restart kubelet
}

plain_drain() { retry plain_kubectl drain "host$1" --ignore-daemonsets; }

# plain_uncordon N VERSION
plain_uncordon() {
  retry plain_is_ready "$1" "$2"
  retry plain_kubectl uncordon "host$1"
}
