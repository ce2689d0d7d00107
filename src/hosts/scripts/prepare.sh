#!/bin/bash
# A task: installs all that a node needs.
: "${machine?}" "${preparation?}"
source extra_packages.sh
source host_files.sh
source system.sh

require_claim "$machine"
[[ ! -e $STATE/set-up ]] || exit 0
require_supported_cgroups
exempt_from_needrestart
# First, since apt and the packages' services may read them.
write_files
say 'installing packages'
install_containerd
install_tools
configure_kernel
disable_swap
say "installing Kubernetes $version"
install_kubernetes "$version" kubeadm kubelet kubectl
install_packages
upgrade_os
configure_containerd
sync -f /usr/bin
put "$STATE/prepared" 600 "$preparation"
