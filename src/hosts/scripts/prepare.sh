#!/bin/bash
# A task: installs all that a node needs.
: "${machine?}" "${preparation?}"
source system.sh

require_claim "$machine"
[[ ! -e $STATE/set-up ]] || exit 0
exempt_from_needrestart
install_tools
configure_kernel
disable_swap
install_kubernetes kubeadm kubelet kubectl
configure_containerd
sync -f /usr/bin
put "$STATE/prepared" 600 "$preparation"
