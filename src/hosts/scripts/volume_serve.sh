#!/bin/bash
# Serves a move's folders to one peer, on the mesh. Prints "port N" and "password TEXT", or "failed CAUSE".
: "${machine?}" "${address?}" "${peer?}" "${tool?}"
source volume.sh

# Only root can listen on these, so no pod can pose as the daemon.
free_port() {
  local port
  for port in {900..999}; do
    [[ -n $(ss -tlnH "sport = :$port") ]] || { echo "$port" && return; }
  done
  die "no port from 900 to 999 is free"
}

# Links keep the paths out of this file, whose syntax has no quoting.
write_config() {
  local index module
  printf '%s\n' "address = $address" "port = $port" "hosts allow = $peer" 'hosts deny = *' 'reverse lookup = no' \
    'forward lookup = no' 'auth users = repool' "secrets file = $LIVE/secrets" 'read only = yes' 'list = no' \
    'use chroot = yes' 'munge symlinks = no' 'uid = 0' 'gid = 0' 'numeric ids = yes' 'timeout = 3600'
  for module in sizes lists last-lists; do
    printf '%s\n' "[$module]" "path = $WORK/lists" "pre-xfer exec = /bin/bash $LIVE/tool $module"
  done
  for index in "${!paths[@]}"; do
    ln -s "${paths[index]}" "$LIVE/volume-$index"
    printf '%s\n' "[volume-$index]" "path = $LIVE/volume-$index"
  done
}

listens() { [[ -n $(ss -tlnH "src $address:$port") ]]; }

begin_call
require_rsync
refuse_bad_paths
for path in "${paths[@]}"; do [[ -d $path ]] || refuse "$path does not exist"; done
if ! unit_runs || [[ $(kept "$LIVE/peer") != "$peer" ]]; then
  stop_unit
  install -d -m 700 "$STATE/moves" "$WORK" "$WORK/lists"
  port=$(free_port)
  write_tool "$tool"
  (umask 077 && echo "repool:$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')" >"$LIVE/secrets")
  write_config >"$LIVE/config"
  echo "$port" >"$LIVE/port"
  start_unit
  PAUSE=0.05 wait_for 10 "rsync to listen on port $port" listens
  echo "$peer" >"$LIVE/peer"
fi
touch "$LIVE/asked"
echo "port $(<"$LIVE/port")"
echo "password $(cut -d : -f 2 "$LIVE/secrets")"
