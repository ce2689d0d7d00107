# shellcheck shell=bash
# The policy's packages, and the upgrade of the OS's own.
: "${extra_packages?}" "${os_upgrade_token?}"
source apt.sh

missing_packages() {
  local package
  for package in $extra_packages; do [[ -n $(installed_version "$package") ]] || echo "$package"; done
}

# Without these, apt reads an unknown name as a pattern, and removes what conflicts, such as containerd.
get_packages() { apt_install --no-remove -o APT::Cmd::Pattern-Only=true "$@"; }

# install_packages [OPTION]
# shellcheck disable=SC2120
install_packages() {
  local missing simulated output added
  mapfile -t missing < <(missing_packages)
  ((${#missing[@]})) || return 0
  say "getting ${missing[*]}"
  keeps_apt_lists='' update_lists
  simulated=$(get_packages --simulate "${missing[@]}" 2>&1) ||
    die "the policy's packages cannot be installed: $(grep -E '^E: |: (Depends|Conflicts|Breaks)' <<<"$simulated") ${list_errors:-}"
  output=$(get_packages "$@" "${missing[@]}" 2>&1) && return
  # One that is half installed would fail every later call of apt, and so the revert too.
  mapfile -t added < <(awk '$1 == "Inst" && $3 !~ /^\[/ { print $2 }' <<<"$simulated")
  patiently dpkg --remove --force-remove-reinstreq "${added[@]}" &>/dev/null || true
  die "the policy's packages cannot be installed: $(grep -E -A 1 '^(E|dpkg): ' <<<"$output" | head -n 4)"
}

# upgrade_os [OPTION]: Kubernetes' packages are held, and none is removed.
# shellcheck disable=SC2120
upgrade_os() {
  [[ -n $os_upgrade_token && $os_upgrade_token != "$(kept "$STATE/os-upgrade-token")" ]] || return 0
  local output
  say "upgrading the OS's packages${1:+: downloading}"
  # Lists that are out of date would make an upgrade of nothing pass for done.
  output=$(patiently apt-get -q -o Acquire::Retries=2 --error-on=any update 2>&1) ||
    die "the OS's packages cannot be upgraded: $(grep '^E: ' <<<"$output" | head -n 3)"
  output=$(patiently apt-get -q -y -o Acquire::Retries=2 -o Dpkg::Options::=--force-confold -o Dpkg::Use-Pty=0 \
    --with-new-pkgs "$@" upgrade)
  (($# == 0)) || return 0
  [[ $output != *'Setting up linux-image'* ]] || touch "$RUN/new-kernel"
  put "$STATE/os-upgrade-token" 600 "$os_upgrade_token"
}
