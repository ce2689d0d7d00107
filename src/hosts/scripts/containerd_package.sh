# shellcheck shell=bash
# Installs containerd, and keeps one that repool answers for at a version that Kubernetes is tested with. Such a
# version comes from a repository that is laid out like Docker's. `containerd_url` may be empty.
: "${containerd_tested?}" "${containerd_required?}" "${containerd_series?}"
: "${containerd_url?}" "${containerd_login?}" "${containerd_key?}" "${containerd_trusted?}"
source apt.sh
source containerd_version.sh

at_least() { dpkg --compare-versions "$1" ge "$2"; }

# In a subshell, since the distribution's containerd may do if this repository is out of reach.
add_containerd_source() (
  # shellcheck source=/dev/null
  . /etc/os-release
  local distribution=debian url
  [[ -z ${UBUNTU_CODENAME:-} ]] || distribution=ubuntu
  url=${containerd_url//'{distribution}'/$distribution}
  add_source containerd "$url" "${UBUNTU_CODENAME:-${VERSION_CODENAME:-}} stable" "$containerd_login" "$containerd_key" \
    "${url%/}/gpg" "$containerd_trusted"
)

# Prints a tested containerd as apt names it, if there is one; of the long-term series, if that will do.
offered_containerd() {
  local package offered
  for package in containerd containerd.io; do
    for offered in $(versions_of "$package" | grep "^$containerd_series\." || true) $(versions_of "$package"); do
      if at_least "$offered" "$containerd_tested"; then
        echo "$package=$offered"
        return
      fi
    done
  done
}

# Sets `runtime_package` to what has to be installed, or to nothing.
find_containerd() {
  local has
  has=$(containerd_version)
  runtime_package=''
  if [[ -n $has ]] && { ! owns_containerd || at_least "$has" "$containerd_tested"; }; then return; fi
  update_lists
  runtime_package=$(offered_containerd)
  if [[ -z $runtime_package && -n $containerd_url ]] && add_containerd_source; then
    update_lists
    runtime_package=$(offered_containerd)
    [[ -n $runtime_package ]] || rm -f /etc/apt/sources.list.d/repool-containerd.list
  fi
  [[ -z $runtime_package ]] || return 0
  [[ -n $has ]] || runtime_package=containerd has=$(versions_of containerd | sed -n 1p)
  local problem="apt offers no containerd $containerd_tested or later; see the policy's containerdRepository"
  at_least "${has:-0}" "$containerd_required" || die "$problem${list_errors:+; apt says: $list_errors}"
  echo "warning: $problem"
}

download_containerd() {
  find_containerd
  [[ -z $runtime_package ]] || apt_install --download-only --allow-change-held-packages "$runtime_package"
}

# Its restart leaves containers running.
install_containerd() {
  find_containerd
  [[ -n $runtime_package ]] || return 0
  say "installing $runtime_package"
  put "$CONTAINERD_MARK" 644 'repool upgrades this containerd with Kubernetes. To do so yourself, delete this file.'
  touch "$STATE/restart-containerd"
  apt_install --allow-change-held-packages "$runtime_package"
  # That repository has each new series as soon as it is out. The distribution's has only fixes.
  [[ $runtime_package != containerd.io=* ]] || patiently apt-mark hold containerd.io
}
