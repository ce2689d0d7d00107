# shellcheck shell=bash disable=SC2154
# What the outside serves to the machines: packages, names and container images.

# serve NAME COMMAND...: outside, in a cgroup of that name, and with the log $lab/NAME.log.
serve() {
  (
    enter_cgroup "$1"
    exec nsenter --net="/run/netns/$outside_netns" setsid --fork env -i GOMAXPROCS=1 "${@:2}"
  ) </dev/null &>>"$lab/$1.log"
}

listens() { outside ss --no-header --listening --tcp --numeric src "$1" | grep .; }

# It refuses every question. With a closed port in its place, CoreDNS and systemd-resolved would keep trying.
start_name_server() {
  printf '%s\n' '. {' "bind $name_server" 'template ANY ANY {' 'rcode REFUSED' '}' '}' >"$lab/Corefile"
  serve names "$image/bin/coredns" -conf "$lab/Corefile"
}

# The lab gets its own copy of the tags, which are written to.
stock_registry() {
  local tags=registry/docker/registry/v2/repositories
  cp -al "$image/registry" "$lab/"
  cp -r --remove-destination "$image/$tags/." "$lab/$tags"
  jq -n --arg root "$lab/registry" --arg addr "$registry_server" '{version: "0.1", log: {level: "error"}, http: {$addr},
    storage: {filesystem: {rootdirectory: $root}}}' >"$lab/registry.yaml"
}

start_registry() {
  ! listens "$registry_server" >/dev/null || fail 'the registry runs already'
  serve registry "$image/bin/docker-registry" serve "$lab/registry.yaml"
  wait_until 60 'the registry listens' listens "$registry_server"
}

stop_registry() { remove_cgroup registry; }

# tag_image IMAGE:TAG NEW_TAG: in the registry alone, so a machine has to pull it.
tag_image() {
  local name=${1#"$registry"/} tags
  tags=$lab/registry/docker/registry/v2/repositories/${name%:*}/_manifests/tags
  [[ $name == *:?* && -d $tags/${name#*:} ]] || fail "the registry has no image $1"
  [[ $2 =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]*$ ]] || fail "'$2' is no tag"
  cp -rT "$tags/${name#*:}" "$tags/$2"
}

start_servers() {
  serve httpd "$image/bin/busybox" httpd -f -p "$package_server" -h "$image/repositories"
  start_name_server
  stock_registry
  start_registry
  wait_until 60 'the package server listens' listens "$package_server"
  wait_until 60 'the name server listens' listens "$name_server:53"
}
