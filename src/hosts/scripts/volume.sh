# shellcheck shell=bash disable=SC2034
# What the scripts of a volume's move share. The source serves its folders read-only, and the target pulls them.
: "${move?}" "${path_lines?}"
source files.sh

[[ $move =~ ^repool-move-[0-9a-f]+$ ]] || die "${move@Q} is not the name of a move"
mapfile -t paths <<<"$path_lines"
WORK=$STATE/moves/$move
LIVE=/run/$move         # It has the password, and systemd deletes it when the unit ends.
FAILURE=$RUN/$move.failed # Not in $WORK, whose disk may be the one that is full.
# A unit that no run of repool has asked about for this long ends, unless it is in the middle of a copy.
IDLE_MINUTES=60

# Ends the script with an answer that no further call would change.
refuse() {
  echo "failed $*"
  exit 0
}

begin_call() {
  require_claim "${machine?}"
  install -d -m 700 "$RUN"
  exec 9>"$RUN/moves.lock"
  flock -w 100 9
}

require_rsync() {
  have rsync && return
  echo "lacks rsync"
  exit 0
}

# Prints why repool has to leave this path alone, if it has to.
path_problem() {
  local target missing
  [[ $(realpath -m -- "$1") == "$1" ]] || { echo "$1 is reached through a symbolic link" && return; }
  [[ ! -e $1 || -d $1 ]] || { echo "$1 is not a folder" && return; }
  while read -r target; do
    printf -v target %b "$target"
    [[ $target != "$1"/* ]] || { echo "$target is mounted inside $1" && return; }
  done < <(findmnt --raw --noheadings --output TARGET)
  missing=$(missing_mount "$1")
  [[ -z $missing ]] || echo "${missing%%$'\n'*} is in /etc/fstab, but is not mounted"
}

refuse_bad_paths() {
  local path problem
  for path in "${paths[@]}"; do
    problem=$(path_problem "$path")
    [[ -z $problem ]] || refuse "$problem"
  done
}

unit_runs() { systemctl --quiet is-active "$move.service"; }

unit_is_gone() { [[ $(systemctl show -P LoadState "$move.service") == not-found ]]; }

stop_unit() {
  systemctl --quiet stop "$move.service" 2>/dev/null || true
  PAUSE=0.05 wait_for 30 "the unit $move to end" unit_is_gone
  rm -rf "$LIVE"
}

# write_tool TEXT VARIABLE...: the unit's script, with those variables.
write_tool() {
  install -d -m 700 "$LIVE"
  (umask 077 && { declare -p move path_lines "${@:2}" && printf '%s\n' "$1"; } >"$LIVE/tool")
  touch "$LIVE/asked"
}

start_unit() {
  systemd-run --quiet --collect --unit="$move" --description="repool: moving a local volume" --service-type=exec \
    --property=RuntimeDirectory="$move" --property=RuntimeDirectoryMode=0700 --property=TimeoutStopSec=5 \
    /bin/bash "$LIVE/tool" run 9>&-
}

is_forgotten() { [[ -n $(find "$LIVE/asked" -mmin "+$IDLE_MINUTES") ]]; }
