# shellcheck shell=bash
# kubeadm reports only that the control plane does not answer. The cause is in a component's own log.
source containers.sh

# component_errors SINCE_FILE [COMPONENT]: the error of the first that has been restarted since that was written.
component_errors() {
  local pod log
  for pod in ${2:-etcd kube-apiserver kube-controller-manager kube-scheduler}; do
    # The kubelet numbers a container's logs by its restarts.
    log=$(find /var/log/pods/"kube-system_$pod-$(claimed name)"_* -name '[1-9]*.log' -size +0 -newer "$1" -printf '%T@ %p\n' \
      2>/dev/null | sort -n | tail -n 1 | cut -d ' ' -f 2- || true)
    [[ -n $log ]] || continue
    echo "$pod says: $(cut -d ' ' -f 4- "$log" | grep -E '^(Error|[EF][0-9]{4} |\{"level":"(fatal|panic)|flag )' | tail -n 1 |
      grep . || tail -n 1 "$log" | cut -d ' ' -f 4-)"
    # The others only follow it down.
    return
  done
}

# with_component_errors COMMAND...
with_component_errors() {
  touch "$TASK_AT_WORK/began"
  "$@" || die "$1 failed$(component_errors "$TASK_AT_WORK/began" | sed 's/^/, and /')"
}

# note_failed_change COMMIT CAUSE: so that no run takes the control plane down again for that commit.
note_failed_change() { put "$STATE/failed-change" 600 "$1 $(tr '\n' ' ' <<<"${2:0:600}")"; }
