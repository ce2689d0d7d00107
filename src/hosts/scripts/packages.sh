# shellcheck shell=bash
: "${version?}" "${repository_url?}" "${repository_login?}" "${repository_key?}" "${repository_trusted?}"
: "${proxy?}" "${no_proxy_list?}"
source common.sh

# Only downloads get the proxy: kubeadm would copy it from the environment into the control plane.
through_proxy() (
  [[ -z $proxy ]] || export http_proxy=$proxy https_proxy=$proxy no_proxy=$no_proxy_list
  # needrestart would restart containerd and the kubelet at a time of its own choosing.
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 "$@"
)

# A new server often runs apt by itself for its first minutes, and not every lock of apt's can be waited for.
patiently() {
  local end=$((SECONDS + 600)) output
  until output=$(through_proxy "$@" 2>&1); do
    if [[ $output == *"dpkg was interrupted"* ]] && ((SECONDS < end)); then
      patiently dpkg --force-confold --configure -a || return
    elif [[ $output =~ "Could not get lock"|"locked by another" ]] && ((SECONDS < end)); then
      sleep 3
    else
      echo "$output" >&2
      return 1
    fi
  done
  echo "$output"
}

# A source that is not ours may be broken, so only what is then missing is a failure.
update_lists() { patiently apt-get -q -o Acquire::Retries=2 update || true; }

apt_install() {
  patiently apt-get -q -y -o Acquire::Retries=2 -o Dpkg::Options::=--force-confold -o Dpkg::Use-Pty=0 \
    --no-install-recommends install "$@"
}

# install_missing PROGRAM:PACKAGE...
install_missing() {
  local pair missing=()
  for pair; do have "${pair%:*}" || missing+=("${pair#*:}"); done
  ((${#missing[@]})) || return 0
  update_lists
  apt_install "${missing[@]}"
}

add_repository() {
  local key=/etc/apt/keyrings/repool-kubernetes.asc option
  option=signed-by=$key
  rm -f /etc/apt/auth.conf.d/repool.conf
  [[ -z $repository_login ]] || put /etc/apt/auth.conf.d/repool.conf 600 "$repository_login"
  [[ $repository_url != https:* ]] || install_missing update-ca-certificates:ca-certificates
  if [[ -n $repository_trusted ]]; then
    option=trusted=yes
  elif [[ -n $repository_key ]]; then
    put "$key" 644 "$repository_key"
  else
    [[ $repository_url == https:* ]] || die "the package repository needs a key, since it is not on HTTPS"
    rm -f "$RUN/Release.key"
    through_proxy /usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file \
      "${repository_url%/}/Release.key" "$RUN/Release.key"
    put "$key" 644 "$(<"$RUN/Release.key")"
  fi
  put /etc/apt/sources.list.d/repool-kubernetes.list 644 "deb [$option] $repository_url /"
}

is_at_version() {
  [[ $(dpkg-query -W -f '${db:Status-Status} ${Version}' "$1" 2>/dev/null || true) == "installed $version-"* ]]
}

# install_kubernetes PACKAGE...: at exactly `version`, and held there.
install_kubernetes() {
  local package missing=() pinned=() found
  for package; do is_at_version "$package" || missing+=("$package"); done
  if ((${#missing[@]})); then
    if [[ -z ${repository_added:-} ]]; then
      add_repository
      update_lists
      repository_added=yes
    fi
    for package in "${missing[@]}"; do
      found=$(apt-cache madison "$package" | awk -v start="$version-" 'index($3, start) == 1 && !n++ { print $3 }')
      [[ -n $found ]] || die "the package repository $repository_url has no $package $version"
      pinned+=("$package=$found")
    done
    apt_install --allow-change-held-packages --allow-downgrades "${pinned[@]}"
  fi
  patiently apt-mark hold "$@"
}
