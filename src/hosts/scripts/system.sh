# shellcheck shell=bash
# What a host needs besides Kubernetes' own packages.
: "${keep_swap?}" "${keep_cgroup_v1?}"
source packages.sh
source containerd.sh

in_container() { systemd-detect-virt --quiet --container; }

kernel_has_wireguard() {
  ip link delete repool-trial 2>/dev/null || true
  ip link add repool-trial type wireguard 2>/dev/null && ip link delete repool-trial
}

install_tools() {
  local wanted=(ip:iproute2 iptables:iptables nft:nftables conntrack:conntrack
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

require_supported_cgroups() {
  [[ -e /sys/fs/cgroup/cgroup.controllers || -n $keep_cgroup_v1 ]] || (($(minor_of "$version") < 35)) ||
    die "it has cgroup v1, on which Kubernetes $version does not start; boot it with systemd.unified_cgroup_hierarchy=1"
}
