#!/bin/bash
# A task: takes this node's etcd member to another patch release, whose image has the tag `tag`.
: "${machine?}" "${tag?}" "${kubeadm_config?}" "${commit?}"
source component_logs.sh
source control_plane_restart.sh
source images.sh

# With the API server running, the kubelet would wait on it for up to a minute before it starts etcd again.
restart_with() {
  end_control_plane
  put "$MANIFESTS/etcd.yaml" 600 "$1"
  start_control_plane
}

require_claim "$machine"
put "$TASK_AT_WORK/kubeadm.yaml" 600 "$kubeadm_config"
pull_images kubeadm "$TASK_AT_WORK/kubeadm.yaml"
before=$(<"$MANIFESTS/etcd.yaml")
say "restarting etcd at $tag"
touch "$TASK_AT_WORK/began"
trap finish_restarts EXIT
restart_with "$(sed -E "s|^([ -]*image: .*/etcd):.*|\1:$tag|" <<<"$before")"
if ! (PAUSE=0.5 wait_for 180 etcd etcdctl endpoint health) 2>/dev/null; then
  cause="etcd $tag did not become healthy; $(component_errors "$TASK_AT_WORK/began" etcd)"
  # Patch releases share the format of their data.
  restart_with "$before"
  note_failed_change "$commit" "$cause"
  die "$cause"
fi
if ! (await_own_api_server); then
  cause="the API server did not come back; $(component_errors "$TASK_AT_WORK/began" kube-apiserver)"
  note_failed_change "$commit" "$cause"
  die "$cause"
fi
rm -f "$STATE/failed-change"
