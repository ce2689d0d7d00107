# shellcheck shell=bash

# prune_snapshots FOLDER UPGRADING: keeps the last five. While the file UPGRADING exists, it keeps all from before
# that file and the last one since, or the retries of a failing upgrade would push out the one that counts.
prune_snapshots() {
  local among=() keep=5
  [[ ! -e $2 ]] || among=(-newer "$2") keep=1
  find "$1" -maxdepth 1 -name '*.db' "${among[@]}" -printf '%T@ %p\0' | sort -zrn | tail -zn +$((keep + 1)) |
    cut -zd' ' -f2- | xargs -0r rm --
}
