# shellcheck shell=bash
source containers.sh

# pull_images KUBEADM CONFIG: a control node's. kubeadm pulls even those that are there, which fails at a site
# that has no registry.
pull_images() {
  local wanted
  wanted=$("$1" config images list --config "$2" | sort)
  [[ -n $(comm -23 - <(ctr images list --quiet | sort) <<<"$wanted") ]] || return 0
  say 'pulling images'
  "$1" config images pull --config "$2"
}
