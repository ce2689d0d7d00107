# shellcheck shell=bash
# Runs `kubeadm upgrade` on a control node. kubeadm writes the manifests, judges the new pods and rolls back. Only the
# restarts of etcd and of the API server are done here: left to itself, the kubelet ends etcd under a running API
# server, whose callers then hang. The kubelet is one of them, and starts the new etcd only once its call has timed out.
source component_logs.sh
source control_plane_restart.sh

KUBEADM_LOG=$TASK_AT_WORK/kubeadm.log
declare -A started_from # By pod: the manifest that it runs with.

last_replaced_pod() {
  sed -nE 's#.*Mov(ed|ing) new manifest to "[^"]*/([a-z-]+)\.yaml".*#\2#p' "$KUBEADM_LOG" | tail -n 1
}

# replacement_errors POD: those of its new version, also after the former one has been started again.
replacement_errors() { cat "$TASK_AT_WORK/errors-$1" 2>/dev/null || component_errors "$TASK_AT_WORK/began" "$1"; }

# is_outdated POD FOLDER: whether that folder has another manifest for it. kubeadm may be moving the file just now.
is_outdated() {
  local text
  [[ -s $2/$1.yaml ]] && text=$(<"$2/$1.yaml") && [[ $text != "${started_from[$1]}" ]]
} 2>/dev/null

# Also for a rollback: a kubelet that has not reached the API since its start may never finish with a removed pod.
restart_outdated_pods() {
  local pods=(kube-controller-manager kube-scheduler kube-apiserver) pod
  if is_outdated etcd "$MANIFESTS"; then
    pods+=(etcd)
  elif ! is_outdated kube-apiserver "$MANIFESTS"; then
    return 0
  fi
  pod=$(last_replaced_pod)
  [[ -z $pod ]] || component_errors "$TASK_AT_WORK/began" "$pod" >"$TASK_AT_WORK/errors-$pod"
  # Whatever fails here, kubeadm has to be able to go on and roll back.
  (end_control_plane "${pods[@]}") || true
  touch "$TASK_AT_WORK/began"
  for pod in "${pods[@]}"; do started_from[$pod]=$(kept "$MANIFESTS/$pod.yaml"); done
  start_control_plane
}

# Stops the kubelet just before kubeadm moves one of the two manifests. Should a kubeadm word its lines in another
# way, the kubelet sees the change first, and callers may hang as they do under plain kubeadm.
follow_line() {
  case $1 in
    *'Writing new Static Pod manifests to "'*) new_manifests=$(cut -d '"' -f 2 <<<"$1") ;;
    # Before it replaces the API server, kubeadm also moves an unchanged etcd's manifest away and back, having renewed
    # its certificates. etcd reads those for each connection, so it can run on.
    *'Preparing for "etcd" upgrade'* | *'Preparing for "kube-apiserver" upgrade'*)
      if is_outdated etcd "$new_manifests" || is_outdated kube-apiserver "$new_manifests"; then
        systemctl stop kubelet.service
      fi
      ;;
    *'Preparing for "'*) systemctl start kubelet.service ;;
  esac
}

# kubeadm_upgrade ARGUMENT...: fails if kubeadm does.
kubeadm_upgrade() {
  local new_manifests=$MANIFESTS pod output line
  for pod in etcd kube-apiserver; do started_from[$pod]=$(kept "$MANIFESTS/$pod.yaml"); done
  touch "$TASK_AT_WORK/began" "$KUBEADM_LOG"
  exec {output}< <(kubeadm upgrade "$@" 2>&1 && touch "$TASK_AT_WORK/upgraded")
  # A status above 128 is the timeout.
  while IFS= read -r -t 0.2 -u "$output" line || (($? > 128)); do
    follow_line "$line"
    [[ -z $line ]] || tee -a "$KUBEADM_LOG" <<<"$line"
    restart_outdated_pods
  done
  exec {output}<&-
  restart_outdated_pods
  systemctl start kubelet.service
  [[ -e $TASK_AT_WORK/upgraded ]]
}
