# shellcheck shell=bash disable=SC2034
# apt, through the installation proxy. A script that sets `keeps_apt_lists` leaves its sources and lists as they are.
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
update_lists() {
  [[ -z ${keeps_apt_lists:-} ]] || return 0
  list_errors=$(patiently apt-get -q -o Acquire::Retries=2 update 2>&1 | grep -E '^[EW]: ' | head -n 3 || true)
}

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

# add_source NAME URL SUITES LOGIN KEY KEY_URLS TRUSTED: without a KEY, the first of KEY_URLS that answers has it.
add_source() {
  local name=repool-$1 url=$2 suites=$3 login=$4 key=$5 key_urls=$6 trusted=$7 key_url
  local key_file=/etc/apt/keyrings/$name.asc login_file=/etc/apt/auth.conf.d/${name%-kubernetes}.conf
  [[ -z ${keeps_apt_lists:-} ]] || return 0
  rm -f "$login_file" "$RUN/apt.key"
  [[ -z $login ]] || put "$login_file" 600 "$login"
  [[ $url != https:* ]] || install_missing update-ca-certificates:ca-certificates
  if [[ -n $trusted ]]; then
    put "/etc/apt/sources.list.d/$name.list" 644 "deb [trusted=yes] $url $suites"
    return
  fi
  if [[ -z $key ]]; then
    [[ $url == https:* ]] || die "the package repository $url needs a key, since it is not on HTTPS"
    for key_url in $key_urls; do
      if through_proxy /usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file "$key_url" "$RUN/apt.key"; then
        key=$(<"$RUN/apt.key")
        break
      fi
    done
    [[ -n $key ]] || die "cannot download the signing key of the package repository $url"
  fi
  put "$key_file" 644 "$key"
  put "/etc/apt/sources.list.d/$name.list" 644 "deb [signed-by=$key_file] $url $suites"
}

# versions_of PACKAGE: those that apt offers, newest first.
versions_of() { apt-cache madison "$1" | awk '{ print $3 }' | sort -urV; }

installed_version() { dpkg-query -W -f '${db:Status-Status} ${Version}' "$1" 2>/dev/null | sed -n 's/^installed //p' || true; }
