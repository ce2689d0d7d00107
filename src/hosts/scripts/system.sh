# shellcheck shell=bash
# What a host needs besides Kubernetes' own packages.
: "${image_repository?}" "${routed?}" "${keep_swap?}"
source packages.sh
source containerd_config.sh

in_container() { systemd-detect-virt --quiet --container; }

kernel_has_wireguard() {
  ip link delete repool-trial 2>/dev/null || true
  ip link add repool-trial type wireguard 2>/dev/null && ip link delete repool-trial
}

install_tools() {
  local wanted=(containerd:containerd ip:iproute2 iptables:iptables nft:nftables conntrack:conntrack
    ethtool:ethtool wg:wireguard-tools haproxy:haproxy) had_haproxy=
  # Where AppArmor is on, containerd starts nothing without its parser.
  if ! in_container && [[ $(kept /sys/module/apparmor/parameters/enabled) == Y ]]; then
    wanted+=(apparmor_parser:apparmor)
  fi
  if have haproxy; then had_haproxy=yes; fi
  install_missing "${wanted[@]}"
  [[ -n $had_haproxy ]] || systemctl --quiet disable --now haproxy.service
  kernel_has_wireguard || have wireguard || install_missing wireguard-go:wireguard-go
}

# After unattended upgrades it would restart the mesh on all nodes, and end a task in the middle.
exempt_from_needrestart() {
  # shellcheck disable=SC2016
  put /etc/needrestart/conf.d/repool.conf 644 '$nrconf{override_rc}{qr(^repool-)} = 0;'
}

configure_kernel() {
  put /etc/modules-load.d/repool.conf 644 $'overlay\nbr_netfilter'
  put /etc/sysctl.d/90-repool.conf 644 $'net.ipv4.ip_forward = 1\n-net.bridge.bridge-nf-call-iptables = 1'
  # They may be built in, or out of a container's reach. What counts is the settings.
  modprobe -qa overlay br_netfilter 2>/dev/null || true
  local file
  for file in /proc/sys/net/{ipv4/ip_forward,bridge/bridge-nf-call-iptables}; do
    [[ $(kept "$file") == 1 ]] || echo 1 >"$file" || echo "warning: cannot turn on $file"
  done
}

disable_swap() {
  # A container sees the swap of a machine that is not its own.
  if [[ -n $keep_swap ]] || in_container; then return; fi
  local unit
  if [[ -e /etc/fstab ]]; then
    sed -i --follow-symlinks -E 's/^\s*[^# \t]+\s+\S+\s+swap(\s|$)/# repool: &/' /etc/fstab
  fi
  # systemd also finds swap by itself: on a GPT partition, or from zram.
  for unit in $(systemctl list-units --type=swap --plain --no-legend | cut -d' ' -f1); do
    systemctl --quiet mask -- "$unit" || true
  done
  swapoff -a
}

has_plugins() { [[ -x $1/bridge && -x $1/host-local && -x $1/portmap && -x $1/loopback ]]; }

# Sets `plugins` to the folder that containerd is to use, given the one that it does.
provide_plugins() {
  plugins=$1
  # Debian's containerd looks in /usr/lib/cni, but network add-ons install themselves in /opt/cni/bin.
  if [[ $plugins == /usr/lib/cni ]] && { [[ -z $routed ]] || ! has_plugins "$plugins"; }; then
    plugins=/opt/cni/bin
  fi
  if has_plugins "$plugins"; then return; fi
  local source=/opt/cni/bin
  if ! has_plugins "$source"; then
    source=/usr/lib/cni
    install_missing "$source/bridge:containernetworking-plugins"
  fi
  mkdir -p "$plugins"
  cp -n "$source"/{bridge,host-local,portmap,loopback} "$plugins" || has_plugins "$plugins"
}

configure_containerd_proxy() {
  local unit=/etc/systemd/system/containerd.service.d/repool-proxy.conf variables
  variables=$(printf '%s=%s\n' HTTP_PROXY "$proxy" HTTPS_PROXY "$proxy" NO_PROXY "$no_proxy_list")
  if [[ -z $proxy && -e $unit ]]; then
    touch "$STATE/restart-containerd"
    rm -f "$CONFIG/proxy.env" "$unit"
  elif [[ -n $proxy ]] && differs "$CONFIG/proxy.env" "$variables"; then
    touch "$STATE/restart-containerd"
    put "$unit" 644 $'[Service]\n'"EnvironmentFile=-$CONFIG/proxy.env"
    put "$CONFIG/proxy.env" 600 "$variables"
  fi
}

# After kubeadm is installed, since it names the pause image. A restart leaves containers running.
configure_containerd() {
  local file=/etc/containerd/config.toml before after pause plugins
  before=$(kept "$file")
  pause=$(kubeadm config images list --kubernetes-version "v$version" \
    ${image_repository:+--image-repository "$image_repository"} | grep /pause:)
  provide_plugins "$(plugin_folder "$before")"
  after=$(edited_config "$before" "$pause" "$plugins")
  if [[ $after != "$before" ]]; then
    put "$file.new" 600 "$after"
    containerd --config "$file.new" config dump >/dev/null ||
      die "cannot add to $file, which is unchanged: containerd does not accept $file.new"
    [[ ! -e $file || -e $file.before-repool ]] || cp -p "$file" "$file.before-repool"
    [[ ! -e $file ]] || chmod --reference="$file" "$file.new"
    touch "$STATE/restart-containerd"
    mv "$file.new" "$file"
  fi
  configure_containerd_proxy
  if [[ -e $STATE/restart-containerd ]]; then
    systemctl daemon-reload
    systemctl restart containerd.service
    rm "$STATE/restart-containerd"
  fi
  systemctl --quiet enable --now containerd.service
}
