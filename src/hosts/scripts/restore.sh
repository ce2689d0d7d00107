#!/bin/bash
# Takes a cluster back to a snapshot. Stop repool first. Then:
#   repool-restore --stand-down    on every other control host that still runs
#   repool-restore FILE            on this one. FILE is a snapshot or a decrypted archive; - is stdin.
# repool then resets the other control hosts, and joins them again.
source control_plane.sh
source encryption.sh
source etcd_data.sh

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

restore() {
  empty_work_folder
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
find_etcd_folders
trap tidy EXIT
# Also to stand down: it must not come to light only once the other control hosts have stopped.
find_tool
if [[ $1 == --stand-down ]]; then stand_down; else restore "$1"; fi
