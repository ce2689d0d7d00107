#!/bin/bash
# Ends a move on this host. `files` is keep, delete, delete-copy or rename.
: "${machine?}" "${files?}"
source volume.sh

begin_call
stop_unit
[[ $files != delete-copy || -e $WORK/state ]] || files=keep
rm -f "$WORK/verified"
for path in "${paths[@]}"; do
  [[ $files != keep && -d $path ]] || continue
  problem=$(path_problem "$path")
  [[ -z $problem ]] || die "$problem"
  if [[ $files == rename ]]; then
    ! mountpoint -q -- "$path" || [[ $(files_at 30 "$path") == none ]] ||
      die "$path is a mount point, and cannot be renamed; move its files elsewhere, for the volume to come back"
    mountpoint -q -- "$path" || mv -T -- "$path" "$path.before-move-$EPOCHSECONDS"
  else
    find "$path" -xdev -mindepth 1 -delete
    mountpoint -q -- "$path" || rmdir -- "$path"
  fi
done
rm -rf "$WORK" "$FAILURE"
