# shellcheck shell=bash
source common.sh

# Not in $STATE, since the package outlasts a reset.
CONTAINERD_MARK=/etc/containerd/installed-by-repool

# Nothing if there is none.
containerd_version() { containerd --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p || true; }

# A cloud's server is repool's as a whole, unless its image has Docker or a containerd that is no package.
owns_containerd() {
  [[ -e $CONTAINERD_MARK ]] || { [[ -e $STATE/first-boot && $(command -v containerd) == /usr/bin/* ]] && ! have dockerd; }
}
