#!/bin/bash
# The unit on a move's source (run), and what its rsync runs before it serves a module of lists.
source volume.sh

run() {
  rsync --daemon --no-detach --config="$LIVE/config" </dev/null &
  local daemon=$!
  while kill -0 "$daemon"; do
    ! is_forgotten || [[ -n $(ss -tnH state established "sport = :$(<"$LIVE/port")") ]] || return 0
    sleep 10
  done
}

write_sizes() {
  local index
  for index in "${!paths[@]}"; do
    # Files come and go meanwhile.
    { du -sx -B1 -- "${paths[index]}" 2>/dev/null || true; } | cut -f 1 >"$WORK/lists/size-$index"
  done
}

# An entry is "old|new INODE CTIME TYPE PATH". No program can set a ctime, but a second write within the same tick of
# the clock leaves it as it is, so a file that has only just changed is marked.
write_lists() {
  local index entry='%i %C@ %y %p\0'
  for index in "${!paths[@]}"; do
    cd "${paths[index]}"
    { find . -xdev -ignore_readdir_race \( -newerct "@$((EPOCHSECONDS - 2))" -printf "new $entry" -o -printf "old $entry" \) ||
      [[ $1 == lists ]]; } | sort -z >"$WORK/lists/list-$index"
    # A write to a mapped page changes the ctime only if the page is clean.
    [[ $1 == last-lists ]] || sync -f .
  done
}

case ${1:-} in
  run) run ;;
  sizes) write_sizes ;;
  lists | last-lists) write_lists "$1" ;;
  *) die "usage: $0 run|sizes|lists|last-lists" ;;
esac
