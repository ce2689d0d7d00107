# shellcheck shell=bash
# The policy's files. `host_files` has lines of "MODE PATH BASE64". Both folders below mirror the host's paths, with
# PATH.was for a file as it was, or PATH.none if there was none.
source common.sh

ORIGINALS=$STATE/original-files # Before repool first wrote there.
UNDO=$STATE/replaced-files      # Before the change that is under way.

remembered_paths() { [[ ! -d $1 ]] || find "$1" ! -type d \( -name '*.was' -o -name '*.none' \) -printf '/%P\n' | sed -E 's/\.(was|none)$//'; }

exists() { [[ -e $1 || -L $1 ]]; }

# remember FOLDER PATH: unless it has been.
remember() {
  if exists "$1$2.was" || [[ -e $1$2.none ]]; then return; fi
  install -d -m 700 "$1"
  mkdir -p "$1${2%/*}"
  if exists "$2"; then cp -a "$2" "$1/draft" && sync -f "$1" && mv "$1/draft" "$1$2.was"; else : >"$1$2.none"; fi
}

# bring_back FOLDER PATH
bring_back() {
  if exists "$1$2.was"; then cp -a --remove-destination "$1$2.was" "$2"; else rm -f "$2"; fi
}

require_room_for() {
  local above=$1
  [[ ! -d $1 ]] || die "the policy's file $1 cannot be written: it is a folder on this host"
  until above=${above%/*} && exists "${above:-/}"; do :; done
  [[ -d ${above:-/} && -w ${above:-/} ]] || die "the policy's file $1 cannot be written: $above is not a writable folder"
}

check_files() {
  local mode path content
  while read -r mode path content; do [[ -z $path ]] || require_room_for "$path"; done <<<"${host_files?}"
}

# write_files [FOLDER]: those below it.
# shellcheck disable=SC2120
write_files() {
  local mode path content draft
  check_files
  while read -r mode path content; do
    [[ -n $path && $path == "${1:-}"/* ]] || continue
    remember "$ORIGINALS" "$path"
    if [[ -f $path && ! -L $path && $(stat -c %04a "$path") == "$mode" && $(base64 -w0 "$path") == "$content" ]]; then continue; fi
    say "writing $path"
    remember "$UNDO" "$path"
    mkdir -p "${path%/*}/"
    draft=${path%/*}/.${path##*/}.new
    (umask 077 && printf %s "$content" | base64 -d >"$draft")
    chmod "$mode" "$draft"
    sync "$draft"
    mv "$draft" "$path"
  done <<<"$host_files"
}

# undo_files [FOLDER]: those below it.
# shellcheck disable=SC2120
undo_files() {
  local path
  for path in $(remembered_paths "$UNDO"); do
    [[ $path == "${1:-}"/* ]] || continue
    bring_back "$UNDO" "$path"
    rm -f "$UNDO$path".{was,none}
  done
}

# What a boot would do with the files that have changed. Those that could lock repool out are checked.
load_files() {
  local path output
  for path in $(remembered_paths "$UNDO"); do
    [[ -e $path ]] || continue
    output=$(case $path in
      /etc/modules-load.d/*.conf) sed -E '/^\s*([#;]|$)/d' "$path" | xargs -r modprobe -a ;;
      /etc/sysctl.d/*.conf) sysctl -q -p "$path" ;;
      /etc/systemd/*) systemctl daemon-reload ;;
      /etc/ssh/*) sshd -t ;;
      /etc/sudoers*) ! have visudo || visudo -c ;;
    esac 2>&1) && continue
    undo_files
    die "the policy's file $path does not work, so the former files were put back: $output"
  done
}

# Once the node works with them. A file that has left the policy goes only now, when nothing reads it any more.
keep_files() {
  local path
  for path in $(remembered_paths "$ORIGINALS"); do
    [[ ${host_files:-} != *" $path "* ]] || continue
    bring_back "$ORIGINALS" "$path"
    rm -f "$ORIGINALS$path".{was,none}
  done
  rm -rf "$UNDO"
}
