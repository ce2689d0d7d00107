#!/bin/bash
# A task: takes this node's etcd member to another patch release, whose image has the tag `tag`.
: "${machine?}" "${tag?}" "${kubeadm_config?}" "${commit?}"
source component_logs.sh
source control_plane.sh
source images.sh

is_healthy() { ctr containers info "$(running_containers etcd | tail -n 1)" | grep -F "etcd:$tag" && etcdctl endpoint health; }

require_claim "$machine"
put "$TASK_AT_WORK/kubeadm.yaml" 600 "$kubeadm_config"
pull_images kubeadm "$TASK_AT_WORK/kubeadm.yaml"
before=$(<"$MANIFESTS/etcd.yaml")
say "restarting etcd at $tag"
touch "$TASK_AT_WORK/began"
put "$MANIFESTS/etcd.yaml" 600 "$(sed -E "s|^([ -]*image: .*/etcd):.*|\1:$tag|" <<<"$before")"
if ! (PAUSE=0.5 wait_for 180 etcd is_healthy) 2>/dev/null; then
  cause="etcd $tag did not become healthy; $(component_errors "$TASK_AT_WORK/began")"
  # Patch releases share the format of their data.
  put "$MANIFESTS/etcd.yaml" 600 "$before"
  note_failed_change "$commit" "$cause"
  die "$cause"
fi
rm -f "$STATE/failed-change"
await_own_api_server
