# shellcheck shell=bash
# Makes etcd's data of a snapshot, for a cluster of this one member. It goes by etcd's manifest.
source containers.sh

# Sets `data`, `work` and `tools`. The caller has to `tidy`.
find_etcd_folders() {
  data=$(etcd_flag data-dir)
  [[ -n $data ]] || die "this host is not a control node"
  work=$data/restoring tools=$RUN/etcd-image-$$
  install -d -m 700 "$RUN"
}

empty_work_folder() {
  rm -rf "$work"
  install -d -m 700 "$work"
}

# Sets `tool`. etcd's image has it or not, by its version and by who built it.
find_tool() {
  local image
  image=$(cat {"$MANIFESTS","$STATE/stood-down"}/etcd.yaml 2>/dev/null | sed -n 's/^[ -]*image: //p' || true)
  mkdir "$tools"
  ctr images mount "$image" "$tools" >/dev/null || true
  for tool in "$tools/usr/local/bin/etcdutl" etcdutl "$tools/usr/local/bin/etcdctl"; do
    [[ $("$tool" snapshot restore --help 2>/dev/null || true) != *--initial-cluster* ]] || return 0
  done
  die "nothing was changed, since $image has no program that restores. Take etcdutl from that version's" \
    "archive at https://github.com/etcd-io/etcd/releases, and put it in /usr/local/bin"
}

# Makes $work/data of the snapshot.
rebuild() {
  local peer options=()
  # Clients that have seen later revisions would otherwise trust their caches.
  if [[ $("$tool" snapshot restore --help) == *--bump-revision* ]]; then
    options=(--bump-revision 1000000000 --mark-compacted)
  else
    echo "warning: this etcd cannot raise its revision, so restart the kubelet and all controllers on every node"
  fi
  peer=$(etcd_flag initial-advertise-peer-urls)
  "$tool" snapshot restore "$work/snapshot.db" --data-dir "$work/data" --name "$(claimed name)" \
    --initial-cluster "$(claimed name)=$peer" --initial-advertise-peer-urls "$peer" \
    --initial-cluster-token "restored-$(date +%s)" "${options[@]}" >"$work/log" 2>&1 ||
    die "nothing was changed, since the snapshot cannot be restored: $(tail -n 1 "$work/log")"
}

tidy() {
  if [[ -d $tools ]]; then
    ctr images unmount --rm "$tools" >/dev/null 2>&1 || true
    rmdir "$tools" 2>/dev/null || true
  fi
  rm -rf "$work"
}
