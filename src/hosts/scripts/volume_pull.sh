#!/bin/bash
# Sees to it that a move's copy runs on its target, and waits a moment for it. Prints "state running|done" and
# "size TEXT", or "failed CAUSE". $WORK/state says that the folders are this move's: "copying" or "sealed".
: "${machine?}" "${address?}" "${port?}" "${password?}" "${limit?}" "${last?}" "${tool?}"
source volume.sh

take_folders() {
  local path found
  for path in "${paths[@]}"; do
    found=$(files_at 30 "$path")
    [[ $found != files ]] || refuse "$path has files already"
    [[ $found == none ]] || refuse "$path cannot be searched: $found"
  done
  rm -rf "$WORK" "$FAILURE"
  install -d -m 700 "$STATE/moves" "$WORK"
  put "$WORK/state" 600 copying
}

is_done() { if [[ -n $last ]]; then [[ -e $WORK/verified ]]; else [[ -e $LIVE/caught-up ]]; fi; }

begin_call
require_rsync
refuse_bad_paths
[[ -e $WORK/state ]] || take_folders
[[ $(<"$WORK/state") == copying || -n $last ]] || refuse "the copy is sealed"
job="$address $port $password $limit $last"
if [[ $(<"$WORK/state") == copying && ! -e $FAILURE ]] && ! { [[ -n $last ]] && is_done; }; then
  if ! unit_runs || [[ $(kept "$LIVE/job") != "$job" ]]; then
    stop_unit
    rm -f "$WORK/verified"
    mkdir -p -- "${paths[@]}"
    write_tool "$tool" address port limit last
    (umask 077 && echo "$password" >"$LIVE/password" && echo "$job" >"$LIVE/job")
    start_unit
  fi
  touch -c "$LIVE/asked"
fi
exec 9>&-
# The pods are down during the last copy, so its end is not left for the next call to find.
while [[ -n $last && ! -e $FAILURE ]] && ! is_done && ((SECONDS < 5)); do sleep 0.05; done
[[ ! -e $FAILURE ]] || refuse "$(<"$FAILURE")"
if is_done; then echo "state done"; else echo "state running"; fi
echo "size $(kept "$WORK/size")"
