# shellcheck shell=bash
# A lab and its machines. Call use_lab first.
# shellcheck source=tests/lab/lib/settings.sh
. "$(dirname "${BASH_SOURCE[0]}")/settings.sh"
# shellcheck source=tests/lab/lib/cgroups.sh
. "$lab_source/lib/cgroups.sh"
# shellcheck source=tests/lab/lib/servers.sh
. "$lab_source/lib/servers.sh"
# shellcheck source=tests/lab/lib/fittings.sh
. "$lab_source/lib/fittings.sh"

use_lab() {
  [[ $1 =~ ^[a-z0-9][a-z0-9-]*$ ]] || fail "a lab's name has lower-case letters, digits and dashes, unlike '$1'"
  lab=$lab_cache/up/$1
  outside_netns=repool-lab-$1
}

# wait_until SECONDS WHAT COMMAND...
wait_until() {
  local deadline=$((SECONDS + $1)) pause=0.2 output
  until output=$("${@:3}" 2>&1); do
    ((SECONDS < deadline)) || fail "waited $1 s in vain until $2${output:+: $output}"
    sleep "$pause"
    pause=1
  done
}

# The outside is where the operator sits: the only place from which the machines can be reached.
outside() { nsenter --net="/run/netns/$outside_netns" "$@"; }

# Replaces this shell with a command outside, which ends with the lab at the latest.
exec_outside() {
  enter_cgroup outside
  exec nsenter --net="/run/netns/$outside_netns" "$@"
}

remove_abandoned_labs() {
  local owner
  for owner in "$lab_cache"/up/*/owner.pid; do
    [[ -e $owner && ! -d /proc/$(<"$owner") ]] || continue
    (use_lab "$(basename "${owner%/*}")" && lab_down)
  done
}

# lab_up [OWNER]: a lab that has an owner goes down when that process ends, however it ends.
lab_up() {
  need_root
  "$lab_source/setup"
  remove_abandoned_labs
  mkdir -p "${lab%/*}"
  mkdir -m 700 "$lab" 2>/dev/null || fail "the lab ${lab##*/} is up already"
  if (($#)); then
    echo "$1" >"$lab/owner.pid"
    setsid --fork "$lab_source/lab" "${lab##*/}" down-after "$1" </dev/null &>/dev/null
  fi
  mkdir -p "$lab/machines" "$lab/secrets/lab-ssh"
  ssh-keygen -q -t ed25519 -N '' -C lab -f "$lab/secrets/lab-ssh/privatekey"
  mv "$lab/secrets/lab-ssh/privatekey.pub" "$lab/authorized_keys"
  printf 'UserKnownHostsFile "%s"\n' "$lab/known_hosts" >"$lab/ssh_config"
  make_lab_cgroups
  # Machines cannot load modules. What is built in, or does not exist, is no failure here.
  modprobe --quiet --all overlay br_netfilter tun wireguard 2>/dev/null || true

  ip netns add "$outside_netns"
  ip -netns "$outside_netns" -batch - <<END
link set lo up
link add switch address 02:77:00:00:00:01 type bridge
address add $subnet.1/24 dev switch
link set switch up
END
  # As a router that has no route, it refuses at once whatever is bound for the world.
  outside sysctl --quiet net.ipv4.ip_forward=1
  start_servers
}

# release_volume FILE: loop devices belong to the host. One that is still mounted goes when it is unmounted.
release_volume() { [[ ! -e $1 ]] || losetup --associated "$1" --noheadings --output NAME | xargs -r losetup --detach; }

lab_down() {
  [[ -d $lab ]] || return 0
  remove_cgroup ''
  local file
  for file in "$lab"/volumes/*; do release_volume "$file"; done
  [[ ! -e /run/netns/$outside_netns ]] || ip netns delete "$outside_netns"
  rm -rf --one-file-system "$lab"
}

# The images' files are linked, so they cost neither time nor memory. The databases are written to, so they are copied.
preload_images() {
  local database
  cp -al "$image/containerd" "$1"
  for database in "$1"/*/*.db; do cp --remove-destination "$image/containerd/${database#"$1"/}" "$database"; done
}

# make_machine N DISK [no-images]: what every kind of machine has, before its first boot.
make_machine() {
  local folder=$lab/machines/$1
  [[ ! -e $folder ]] || fail "machine $1 exists already"
  install -d "$folder"/disk/{,etc}
  ln -s "$image/$2" "$folder/image"
  if [[ ${3:-} ]]; then mkdir -m 700 "$folder/containerd"; else preload_images "$folder/containerd"; fi
  echo "host$1" >"$folder/disk/etc/hostname"
  printf '127.0.0.1 localhost\n127.0.1.1 host%s\n' "$1" >"$folder/disk/etc/hosts"
  tr -d - </proc/sys/kernel/random/uuid >"$folder/disk/etc/machine-id"
}

# create_machine N OPTION...: see the README. Unless it is fresh, it has Debian's part of a node's packages already.
create_machine() {
  local number=$1 folder=$lab/machines/$1 release=. disk=stocked images='' fittings=() option
  { [[ $number =~ ^[1-9][0-9]*$ ]] && ((number >= 2 && number <= 254)); } || fail "a machine's number is 2 to 254, not '$number'"
  for option in "${@:2}"; do
    case $option in
      fresh) disk=fresh ;;
      debian13) release=debian13 ;;
      no-images) images=$option ;;
      sudo) fittings+=(add_sudo_user) ;;
      containerd2) fittings+=(install_containerd2) ;;
      resolved) fittings+=(install_resolved) ;;
      *) fail "a machine can be fresh, debian13, no-images, sudo, containerd2 or resolved, not '$option'" ;;
    esac
  done
  make_machine "$number" "$release/$disk" "$images"
  install -d "$folder/disk/etc/ssh"
  install -d -m 700 "$folder"/disk/root{,/.ssh}
  cp "$lab/authorized_keys" "$folder/disk/root/.ssh/"
  ssh-keygen -q -t ed25519 -N '' -C "host$number" -f "$folder/disk/etc/ssh/ssh_host_ed25519_key"
  power_on "$number"
  for option in "${fittings[@]}"; do "$option" "$number"; done
}

# Prints the ID of the machine's systemd, and fails if it is off.
init_of() {
  local pid
  pid=$(cat "$lab/machines/$1/power.pid") && grep -qs -E "repool-lab-${lab##*/}/(power|host)$1\b" "/proc/$pid/cgroup" &&
    pid=$(pgrep --parent "$pid") && pgrep --parent "$pid" --exact systemd
}

# on N COMMAND...: as root at the machine's console, so whatever the state of its sshd or its network.
on() {
  local init
  init=$(init_of "$1" 2>/dev/null) || { say "machine $1 is off" && return 1; }
  nsenter --target "$init" --mount --uts --ipc --net --pid --root --wd \
    env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "${@:2}"
}

has_booted() {
  cat "$lab/machines/$1/console.log" # For the message, should it never boot.
  on "$1" systemctl is-active multi-user.target && on "$1" systemctl is-active ssh
}

# Returns before the machine has booted.
switch_on() {
  local folder=$lab/machines/$1
  [[ -d $folder ]] || fail "there is no machine $1"
  ! init_of "$1" &>/dev/null || fail "machine $1 is on already"
  (
    enter_cgroup "power$1"
    exec setsid --fork "$lab_source/machine/power" "${lab##*/}" "$1"
  ) </dev/null &>"$folder/console.log"
}

power_on() {
  switch_on "$1"
  wait_until 120 "machine $1 has booted" has_booted "$1"
}

# The cable goes first, so that its peers hear nothing of the connections that end.
cut_power() {
  [[ -d $lab/machines/$1 ]] || fail "there is no machine $1"
  ip -netns "$outside_netns" link delete "port$1" 2>/dev/null || true
  remove_cgroup "power$1"
  remove_cgroup "host$1"
}

destroy_machine() {
  cut_power "$1"
  rm -rf --one-file-system "$lab/machines/$1"
}
