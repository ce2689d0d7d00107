#!/bin/bash
# Takes a cluster back to a snapshot. Stop repool first. Then:
#   repool-restore --stand-down    on every other control host that still runs
#   repool-restore FILE            on this one. FILE is a snapshot or a decrypted archive; - is stdin.
# repool then resets the other control hosts, and joins them again.
source containers.sh
source control_plane.sh
source encryption.sh

stop_control_plane() {
  local pod
  end_control_plane
  mkdir -p "$STATE/stood-down"
  for pod in "${CONTROL_PLANE[@]}"; do
    find "$MANIFESTS" "$STATE" -maxdepth 2 -name "$pod.yaml" ! -path '*/stood-down/*' \
      -exec mv -t "$STATE/stood-down" {} +
  done
  rm -rf "$STATE/withdrawn"
}

set_data_aside() {
  [[ -e $data/member ]] || return 0
  local aside
  aside=$data/before-restore-$(date -u +%Y%m%dT%H%M%SZ)
  mv -T "$data/member" "$aside"
  echo "etcd's former data is in $aside."
}

stand_down() {
  stop_control_plane
  set_data_aside
  # The node has yet to be drained, for which its kubelet needs some API server.
  point_kubelet_at "$(sed -n 's/^    server: //p' "$KUBERNETES/admin.conf")"
  systemctl start kubelet.service
  echo "This host no longer runs etcd or an API server."
}

# Leaves the snapshot at $work/snapshot.db.
unpack() {
  cat -- "$1" >"$work/given"
  if [[ $(head -c 34 "$work/given" | tr -d '\0') =~ ^age-encryption|"BEGIN AGE ENCRYPTED" ]]; then
    die "$1 is still encrypted; decrypt it with: age --decrypt --identity KEY"
  elif tar -tf "$work/given" snapshot.db >/dev/null 2>&1; then
    tar -xf "$work/given" -C "$work" snapshot.db pki/ca.crt
    cmp -s "$work/pki/ca.crt" "$PKI/ca.crt" || die "$1 is of another cluster: its certificate authority differs"
  else
    mv "$work/given" "$work/snapshot.db"
  fi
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

restore() {
  rm -rf "$work"
  install -d -m 700 "$work"
  unpack "$1"
  rebuild
  stop_control_plane
  set_data_aside
  rm -f "$ENCRYPTED" # The snapshot may be from before that.
  mv "$work/data/member" "$data/member"
  mv "$STATE"/stood-down/*.yaml "$MANIFESTS"
  rmdir "$STATE/stood-down"
  point_kubelet_at "$(own_api_server)"
  systemctl start kubelet.service
  await_own_api_server
  echo "The cluster is restored, with this host as etcd's only member. Start repool again."
}

[[ $# == 1 && ($1 != -?* || $1 == --stand-down) ]] || die "usage: repool-restore --stand-down | FILE | -"
((EUID == 0)) || die "only root can restore"
[[ ! -d $TASK_AT_WORK ]] || die "repool is at work on this host: $(kept "$RUN/task" | cut -d' ' -f1)"
data=$(etcd_flag data-dir)
[[ -n $data ]] || die "this host is not a control node"
work=$data/restoring tools=$RUN/etcd-image-$$
install -d -m 700 "$RUN"
trap tidy EXIT
# Also to stand down: it must not come to light only once the other control hosts have stopped.
find_tool
if [[ $1 == --stand-down ]]; then stand_down; else restore "$1"; fi
