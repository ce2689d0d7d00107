# shellcheck shell=bash
# Kubernetes' own packages. `repository_url` may have the placeholder {minor}.
: "${version?}" "${repository_url?}" "${repository_login?}" "${repository_key?}" "${repository_key_url?}"
: "${repository_trusted?}"
source apt.sh

minor_of() { cut -d . -f 2 <<<"$1"; }

# use_repository MINOR, such as 1.34
use_repository() {
  [[ ${repository_minor:-} != "$1" ]] || return 0
  minor_url=${repository_url//'{minor}'/$1}
  add_source kubernetes "$minor_url" / "$repository_login" "$repository_key" \
    "$repository_key_url ${minor_url%/}/Release.key" "$repository_trusted"
  update_lists
  repository_minor=$1
}

# find_packages VERSION PACKAGE...: sets `pinned` to those that are not at VERSION, as apt names them. A VERSION
# such as 1.33 stands for that minor's newest patch.
find_packages() {
  local start=$1- package found
  [[ $1 == *.*.* ]] || start=$1.
  pinned=()
  for package in "${@:2}"; do
    [[ $(installed_version "$package") != "$start"* ]] || continue
    use_repository "1.$(minor_of "$1")"
    found=$(versions_of "$package" | awk -v start="$start" 'index($0, start) == 1 && !n++')
    [[ -n $found ]] || die "the package repository $minor_url has no $package $1${list_errors:+; apt says: $list_errors}"
    pinned+=("$package=$found")
  done
}

# download_kubernetes VERSION PACKAGE...
download_kubernetes() {
  find_packages "$@"
  ((${#pinned[@]} == 0)) || apt_install --download-only --allow-change-held-packages --allow-downgrades "${pinned[@]}"
}

# install_kubernetes VERSION PACKAGE...: and holds them there.
install_kubernetes() {
  find_packages "$@"
  ((${#pinned[@]} == 0)) || apt_install --allow-change-held-packages --allow-downgrades "${pinned[@]}"
  patiently apt-mark hold "${@:2}"
}

# The minor releases after the installed kubelet's and before `version`, such as 1.33.
minors_between() {
  local has minor
  # Also one whose installation was cut short.
  has=$(minor_of "$(dpkg-query -W -f '${Version}' kubelet 2>/dev/null || true)")
  for ((minor = ${has:-999} + 1; minor < $(minor_of "$version"); ++minor)); do echo "1.$minor"; done
}
