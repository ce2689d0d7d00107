# shellcheck shell=bash
# containerd's settings and network plugins.
: "${image_repository?}" "${routed?}"
source containerd_config.sh
source containerd_package.sh

# image_of NAME: as the installed kubeadm names it.
image_of() {
  kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" \
    ${image_repository:+--image-repository "$image_repository"} | grep "/$1:"
}

has_plugins() { [[ -x $1/bridge && -x $1/host-local && -x $1/portmap && -x $1/loopback ]]; }

# Sets `plugins` to the folder that containerd is to use, given the one that it does.
provide_plugins() {
  plugins=$1
  # Debian's containerd looks in /usr/lib/cni, but network add-ons install themselves in /opt/cni/bin.
  if [[ $plugins == /usr/lib/cni ]] && { [[ -z $routed ]] || ! has_plugins "$plugins"; }; then
    plugins=/opt/cni/bin
  fi
  if has_plugins "$plugins"; then return; fi
  local source=/opt/cni/bin
  if ! has_plugins "$source"; then
    source=/usr/lib/cni
    install_missing "$source/bridge:containernetworking-plugins"
  fi
  mkdir -p "$plugins"
  cp -n "$source"/{bridge,host-local,portmap,loopback} "$plugins" || has_plugins "$plugins"
}

configure_containerd_proxy() {
  local unit=/etc/systemd/system/containerd.service.d/repool-proxy.conf variables
  variables=$(printf '%s=%s\n' HTTP_PROXY "$proxy" HTTPS_PROXY "$proxy" NO_PROXY "$no_proxy_list")
  if [[ -z $proxy && -e $unit ]]; then
    touch "$STATE/restart-containerd"
    rm -f "$CONFIG/proxy.env" "$unit"
  elif [[ -n $proxy ]] && differs "$CONFIG/proxy.env" "$variables"; then
    touch "$STATE/restart-containerd"
    put "$unit" 644 $'[Service]\n'"EnvironmentFile=-$CONFIG/proxy.env"
    put "$CONFIG/proxy.env" 600 "$variables"
  fi
}

# Pods inherit it. Debian 13's unit has no limit, for which some programs allocate tables until they are killed,
# and Ubuntu's and Docker's have 1024.
configure_file_limit() {
  local unit=/etc/systemd/system/containerd.service.d/10-repool-limits.conf text=$'[Service]\nLimitNOFILE=1048576'
  differs "$unit" "$text" || return 0
  touch "$STATE/restart-containerd"
  put "$unit" 644 "$text"
}

# A restart leaves containers running.
restart_containerd_if_due() {
  [[ -e $STATE/restart-containerd ]] || return 0
  systemctl daemon-reload
  systemctl restart containerd.service
  rm "$STATE/restart-containerd"
}

# After kubeadm is installed, since it names the pause image.
configure_containerd() {
  local file=/etc/containerd/config.toml before after pause plugins
  before=$(kept "$file")
  pause=$(image_of pause)
  provide_plugins "$(plugin_folder "$before")"
  after=$(edited_config "$before" "$pause" "$plugins")
  if [[ $after != "$before" ]]; then
    put "$file.new" 600 "$after"
    containerd --config "$file.new" config dump >/dev/null ||
      die "cannot add to $file, which is unchanged: containerd does not accept $file.new"
    [[ ! -e $file || -e $file.before-repool ]] || cp -p "$file" "$file.before-repool"
    [[ ! -e $file ]] || chmod --reference="$file" "$file.new"
    touch "$STATE/restart-containerd"
    mv "$file.new" "$file"
  fi
  configure_containerd_proxy
  configure_file_limit
  restart_containerd_if_due
  systemctl --quiet enable --now containerd.service
}
