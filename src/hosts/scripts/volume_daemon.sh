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

# Whether a pod's process has this folder, or one below it, as a mount. A pod that sees the host's mounts has the
# kubelet's own, and the folder's if that is a mount point.
is_used_by_pod() {
  local device root target inside files
  read -r device root target < <(findmnt --raw --noheadings --output MAJ:MIN,FSROOT,TARGET --target "$1" | tail -n 1)
  printf -v root %b "${root%/}"
  printf -v target %b "${target%/}"
  inside=$root${1#"$target"}
  [[ $target == "$1" ]] || target=''
  mapfile -t files < <(grep -ls kubepods /proc/[0-9]*/cgroup)
  { cat /dev/null "${files[@]/%cgroup/mountinfo}" 2>/dev/null || true; } | INSIDE=$inside FOLDER=$target awk -v device="$device" '
    function plain(text) { gsub(/\\040/, " ", text); return text }
    $3 == device && $5 !~ "/pods/[^/]+/volume" && index(plain($4) "/", ENVIRON["INSIDE"] "/") == 1 &&
      index(plain($5), ENVIRON["FOLDER"]) <= 1 { found = 1 }
    END { exit !found }'
}

# A pod that is deleted by force leaves the API before its containers end.
await_pods_end() {
  local path
  for path in "${paths[@]}"; do
    while is_used_by_pod "$path"; do
      ((SECONDS < 100)) || { echo "a container on the old node still has $path mounted" && exit 1; }
      sleep 0.2
    done
  done
}

# An entry is "old|new INODE CTIME TYPE PATH". No program can set a ctime, but a second write within the same tick of
# the clock leaves it as it is, so a file that has only just changed is marked.
write_lists() {
  local index since entry='%i %C@ %y %p\0'
  for index in "${!paths[@]}"; do
    cd "${paths[index]}"
    since=$((EPOCHSECONDS - 2))
    # These never clean a page, so a write to a mapped page leaves no trace there.
    [[ ! $(stat -f -c %T .) =~ ^(tmpfs|ramfs|hugetlbfs)$ ]] || since=0
    { find . -xdev -ignore_readdir_race \( -newerct "@$since" -printf "new $entry" -o -printf "old $entry" \) ||
      [[ $1 == lists ]]; } | sort -z >"$WORK/lists/list-$index"
    # A write to a mapped page changes the ctime only if the page is clean.
    [[ $1 == last-lists ]] || sync -f .
  done
}

case ${1:-} in
  run) run ;;
  sizes) write_sizes ;;
  lists) write_lists lists ;;
  last-lists)
    await_pods_end
    write_lists last-lists
    ;;
  *) die "usage: $0 run|sizes|lists|last-lists" ;;
esac
