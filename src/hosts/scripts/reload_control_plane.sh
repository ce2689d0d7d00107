# shellcheck shell=bash
# A component reads its files only when it starts, and kubeadm restarts only those whose manifests change.
source component_logs.sh
source control_plane.sh
source host_files.sh

mounts_changed_file() {
  local mounted path
  while read -r mounted; do
    for path in $(remembered_paths "$UNDO"); do
      [[ $path != "$mounted" && $path != "${mounted%/}"/* ]] || return 0
    done
  done < <(grep -A 1 'hostPath:' "$MANIFESTS/$1.yaml" | sed -n 's/^ *path: //p')
  return 1
}

# The kubelet numbers a container's logs by its restarts.
restarts_of() {
  find /var/log/pods/"kube-system_$1-$(claimed name)"_* -name '[0-9]*.log' -printf '%T@ %f\n' | sort -n | tail -n 1 | sed -E 's/.* ([0-9]+).*/\1/'
}

component_works() {
  local before
  if [[ $1 == kube-apiserver || $1 == etcd ]]; then
    admin --server "$(own_api_server)" get --raw /readyz &>/dev/null
  else
    before=$(running_containers "$1") && [[ -n $before ]] && sleep 5 && [[ $(running_containers "$1") == "$before" ]]
  fi
}

# Fails as soon as it has crashed.
restart_component() {
  local restarts end=$((SECONDS + 180))
  restarts=$(restarts_of "$1")
  say "restarting $1 for its files"
  end_containers "$1"
  until component_works "$1"; do
    ((SECONDS < end)) || return 1
    # Not while it runs once more, since its newest log has the error only at its end.
    (($(restarts_of "$1") <= restarts + 1)) || { sleep 1 && runs "$1"; } || return 1
    sleep 0.5
  done
}

# A restarted kubelet forgets how long it meant to wait after a crash.
undo_files_of_control_plane() {
  [[ -n $(remembered_paths "$UNDO") ]] || return 0
  undo_files
  systemctl restart kubelet.service
  await_own_api_server
}

# reload_control_plane COMMIT CONTAINERS: those containers ran before the files were written.
reload_control_plane() {
  local pod id cause
  for pod in "${CONTROL_PLANE[@]}"; do
    id=$(running_containers "$pod" | tail -n 1)
    if [[ $2 != *"$id"* ]] || ! mounts_changed_file "$pod"; then continue; fi
    touch "$TASK_AT_WORK/began"
    restart_component "$pod" && continue
    cause=$(component_errors "$TASK_AT_WORK/began" "$pod")
    note_failed_change "$1" "$cause"
    undo_files_of_control_plane
    die "$pod does not start with the policy's files, so the former files were put back; $cause"
  done
}
