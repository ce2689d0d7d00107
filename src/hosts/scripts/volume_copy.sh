#!/bin/bash
# The unit on a move's target. It copies in rounds. Each round compares by checksum the files whose inode or ctime
# differs from the last whole round's, so every file's contents are compared after its last change, and the last round
# reads only what has changed lately.
: "${address?}" "${port?}" "${limit?}" "${last?}"
source volume.sh

pull() { rsync --password-file="$LIVE/password" --port="$port" --contimeout=10 "$@"; }

# fetch MODULE FILE_PATTERN: the source makes them first.
fetch() { pull --timeout=3600 --recursive --ignore-times --include="$2" --exclude='*' "repool@$address::$1/" "$WORK/lists/"; }

# copy INDEX OPTION...: without compression, the holes of a sparse file would be sent as zeros.
copy() {
  local status=0
  pull --timeout=120 --archive --hard-links --acls --xattrs --sparse --inplace --numeric-ids --one-file-system \
    --compress --compress-level=1 --modify-window=-1 --bwlimit="${limit}m" "${@:2}" "repool@$address::volume-$1/" "${paths[$1]}/" || status=$?
  # 24: files have vanished.
  [[ $status == 0 || ($status == 24 && -z $last) ]] || exit "$status"
}

# rsync sends nothing while it hashes one file.
copy_by_checksum() { copy "$@" --timeout=3600 --checksum --from0 --files-from="$WORK/changed"; }

in_units() { numfmt --to=iec-i --suffix=B "$1"; }

# The kubelet evicts pods once less than a tenth of its own disk is free.
check_space() {
  local index device size total=0 free capacity reserve
  local -A needed=()
  fetch sizes 'size-*'
  for index in "${!paths[@]}"; do
    size=$(<"$WORK/lists/size-$index") device=$(stat -c %d -- "${paths[index]}")
    [[ $size =~ ^[0-9]+$ ]] || die "the size of ${paths[index]} on the old node is not known"
    total=$((total + size)) needed[$device]=$((${needed[$device]:-0} + size))
    read -r free capacity < <(df -B1 --output=avail,size -- "${paths[index]}" | tail -n 1)
    reserve=$((size / 20))
    [[ $device != "$(stat -c %d /var/lib/kubelet/.)" ]] || reserve=$((reserve + capacity / 10))
    ((needed[$device] + reserve <= free)) ||
      die "${paths[index]} needs $(in_units $((needed[$device] + reserve))), and only $(in_units "$free") is free"
  done
  put "$WORK/size" 600 "$(in_units "$total")"
}

# Prints the regular files of volume INDEX that the last whole round has not compared as they are now.
changed_files() {
  touch "$WORK/compared-$1"
  comm -z -23 "$WORK/lists/list-$1" "$WORK/compared-$1" | sed -zn 's/^[a-z]* [0-9]* [0-9.]* f //p' | sort -z
}

# To write in place to a file with several names would also change a name that is another file's by now.
unlink_changed() (
  cd "${paths[$1]}"
  find . -xdev -type f -links +1 -print0 | sort -z | comm -z -12 - "$WORK/changed" | xargs -0 -r rm -f --
)

copy_changes() {
  changed_files "$1" >"$WORK/changed"
  unlink_changed "$1"
  copy "$1" --delete
  [[ ! -s $WORK/changed ]] ||
    copy_by_checksum "$1" --ignore-missing-args --itemize-changes >"$WORK/repaired"
}

verify() {
  copy "$1" --delete --dry-run --itemize-changes >"$WORK/differences"
  [[ ! -s $WORK/changed || ! -s $WORK/repaired ]] ||
    copy_by_checksum "$1" --dry-run --itemize-changes >>"$WORK/differences"
  [[ ! -s $WORK/differences ]] || die "the copy of ${paths[$1]} differs from the source: $(head -n 1 "$WORK/differences")"
}

digest_of_lists() { cat "$WORK"/lists/list-* | cut -z -d ' ' -f 2- | sort -z | sha256sum; }

round() {
  local index before
  [[ -e $WORK/size ]] || check_space
  fetch "${last:+last-}lists" 'list-*'
  for index in "${!paths[@]}"; do
    copy_changes "$index"
    [[ -z $last ]] || verify "$index"
    sync -f -- "${paths[index]}"
    sed -zn '/^old /p' "$WORK/lists/list-$index" >"$WORK/compared"
    mv "$WORK/compared" "$WORK/compared-$index"
  done
  [[ -n $last ]] || return 0
  before=$(digest_of_lists)
  fetch last-lists 'list-*'
  [[ $(digest_of_lists) == "$before" ]] || die "something still writes to the volume on the old node"
  put "$WORK/verified" 600 yes
}

# A file that shrinks while it is read fails a round, as does a lost connection.
try_round() {
  local tries
  for ((tries = 1; ; tries++)); do
    bash "$LIVE/tool" round 2>"$LIVE/errors" && return
    ((tries < 3)) || break
    sleep 1
  done
  put "$FAILURE" 600 "$({ grep -v '^this command failed' "$LIVE/errors" || cat "$LIVE/errors"; } | head -n 2 | paste -sd ' ')"
  exit 1
}

run() {
  local rounds began took
  [[ -z $last ]] || { try_round && return; }
  for ((rounds = 1; ; rounds++)); do
    began=$SECONDS
    try_round
    took=$((SECONDS - began))
    # A volume whose changes never get few has to move too.
    ((took > 2 && rounds < 5)) && continue
    touch "$LIVE/caught-up"
    ! is_forgotten || return 0
    sleep $((5 + 2 * took))
  done
}

case ${1:-} in
  run) run ;;
  round) round ;;
  *) die "usage: $0 run|round" ;;
esac
