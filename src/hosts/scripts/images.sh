# shellcheck shell=bash
source containerd.sh
source containers.sh

# pull_images KUBEADM CONFIG [PATTERN]: a control node's, unless all that match are there. kubeadm pulls even those
# that are there, which fails at a site that has no registry.
pull_images() {
  local wanted
  wanted=$("$1" config images list --config "$2" | grep -E "${3:-.}" | sort)
  [[ -n $(comm -23 - <(ctr images list --quiet | sort) <<<"$wanted") ]] || return 0
  say 'pulling images'
  # The former proxy may be gone.
  configure_containerd_proxy
  restart_containerd_if_due
  "$1" config images pull --config "$2"
}
