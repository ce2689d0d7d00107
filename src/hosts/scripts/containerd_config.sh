# shellcheck shell=bash
# Edits containerd's TOML line by line, so that all else in it stays, comments too. It touches no file.

# toml get|set TABLE KEY [VALUE], from stdin. The top table's name is empty.
toml() {
  ACTION=$1 TABLE=$2 KEY=$3 VALUE=${4:-} awk '
    function plain(name) { gsub(/[][ \t\r"\047]/, "", name); return name }
    function emit(line) { if (setting) print line }
    function add() { emit(indent ENVIRON["KEY"] " = " ENVIRON["VALUE"]); done = 1 }
    BEGIN { setting = ENVIRON["ACTION"] == "set"; wanted = plain(ENVIRON["TABLE"]); inside = wanted == "" }
    { code = $0; sub(/[ \t]*(#[^"\047]*)?\r?$/, "", code) }
    in_list { if (!setting) printf "%s", code; in_list = code !~ /\]/; next }
    code ~ /^[ \t]*\[.*\]$/ {
      if (inside && !done) add()
      inside = plain(code) == wanted
      indent = code; sub(/\[.*/, "  ", indent)
    }
    inside && !done && index(code, "=") && plain(substr(code, 1, index(code, "=") - 1)) == ENVIRON["KEY"] {
      indent = code; sub(/[^ \t].*/, "", indent)
      sub(/^[^=]*=[ \t]*/, "", code)
      if (!setting) printf "%s", code
      in_list = code ~ /^\[/ && code !~ /\]/
      add()
      next
    }
    { emit($0) }
    END {
      if (!inside && !done) { emit("\n[" ENVIRON["TABLE"] "]"); indent = "  " }
      if (!done) add()
    }'
}

# These work on the text in `config`.
setting() { toml get "$@" <<<"$config" | tr -d "\"' \t"; }
change_setting() { [[ $(setting "$1" "$2") == "${3//[\" ]/}" ]] || config=$(toml set "$@" <<<"$config"); }

# Sets `cri` to the name of the runtime's table, which each version of the format has changed.
read_format() {
  format=$(setting '' version)
  if [[ -z $format ]] && ! grep -q '^[[:space:]]*\[plugins' <<<"$config"; then
    format=2
    config="version = 2${config:+$'\n'}$config"
  fi
  case ${format:-1} in
    1) cri=plugins.cri ;;
    2) cri='plugins."io.containerd.grpc.v1.cri"' ;;
    *) cri='plugins."io.containerd.cri.v1.runtime"' ;;
  esac
}

# Prints the folder in which containerd looks for network plugins first.
plugin_folder() {
  local config=$1 format cri folders
  read_format
  folders=$(setting "$cri.cni" bin_dir),$(setting "$cri.cni" bin_dirs | tr -d '[]'),/opt/cni/bin
  tr , '\n' <<<"$folders" | grep -m1 .
}

enable_cri() {
  local disabled others
  disabled=$(setting '' disabled_plugins | tr -d '[]' | tr , '\n')
  grep -qE '(^|\.)cri($|\.)' <<<"$disabled" || return 0
  others=$(sed -E '/(^|\.)cri($|\.)/d; /^$/d; s/.*/"&"/' <<<"$disabled" | paste -sd,)
  change_setting '' disabled_plugins "[$others]"
}

# edited_config TEXT PAUSE_IMAGE PLUGIN_FOLDER: prints it with what kubeadm needs.
edited_config() {
  local config=$1 format cri runtime
  read_format
  enable_cri
  if ((${format:-1} >= 3)); then
    change_setting 'plugins."io.containerd.cri.v1.images".pinned_images' sandbox "\"$2\""
  else
    change_setting "$cri" sandbox_image "\"$2\""
  fi
  # Always, since the default differs from one build to another.
  if [[ $(setting "$cri.cni" bin_dirs) != \[?*\] ]]; then
    change_setting "$cri.cni" bin_dir "\"$3\""
  elif [[ $(plugin_folder "$config") != "$3" ]]; then
    change_setting "$cri.cni" bin_dirs "[\"$3\"]"
  fi
  runtime=$(setting "$cri.containerd" default_runtime_name)
  runtime=$cri.containerd.runtimes.${runtime:-runc}
  # To name a runtime at all drops containerd's defaults for it.
  [[ -n $(setting "$runtime" runtime_type) ]] || change_setting "$runtime" runtime_type '"io.containerd.runc.v2"'
  change_setting "$runtime.options" SystemdCgroup true
  printf '%s\n' "$config"
}
