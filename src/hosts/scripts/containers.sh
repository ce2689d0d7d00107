# shellcheck shell=bash
# Kubernetes' containers, through ctr, which every containerd comes with. Other namespaces are left alone.
source common.sh

CONTROL_PLANE=(kube-controller-manager kube-scheduler kube-apiserver etcd)

ctr() { command ctr --namespace k8s.io "$@"; }

# The IDs of the running containers of a static pod, such as "etcd".
running_containers() {
  local filter='labels."io.cri-containerd.kind"==container,labels."io.kubernetes.pod.namespace"==kube-system'
  comm -12 <(ctr containers list --quiet "$filter,labels.\"io.kubernetes.pod.name\"==$1-$(claimed name)" | sort) \
    <(ctr tasks list | awk '$3 == "RUNNING" { print $1 }' | sort)
}

has_ended() { ! running_containers "$1" | grep -xF "$2" >/dev/null; }

# Ends a static pod's containers. While its manifest is there, the kubelet starts new ones.
end_containers() {
  local id end
  for id in $(running_containers "$1"); do
    ctr tasks kill --signal TERM "$id" || true
    end=$((SECONDS + 30))
    until has_ended "$1" "$id"; do
      ((SECONDS < end)) || ctr tasks kill --signal KILL "$id" || true
      ((SECONDS < end + 60)) || die "the container of $1 does not end"
      sleep 0.5
    done
  done
}

# Until the kubelet is started again. In this order, none waits in vain for one that has gone or stays.
end_control_plane() {
  local pod
  systemctl stop kubelet.service
  for pod in "${CONTROL_PLANE[@]}"; do end_containers "$pod"; done
}

none_runs() { ! ctr tasks list | grep -E 'RUNNING|PAUSED'; }

# Stops the kubelet and every container, so that a reboot does not bring them back either.
stop_node() {
  if systemctl cat kubelet.service >/dev/null 2>&1; then systemctl --quiet disable --now kubelet.service; fi
  have containerd || return 0
  # Containers outlive containerd, and only it can end them.
  systemctl start containerd.service
  local id
  for id in $(ctr tasks list --quiet); do ctr tasks kill --all --signal KILL "$id" 2>/dev/null || true; done
  wait_for 120 "the containers to end" none_runs
}

# etcd_flag NAME: its value in etcd's manifest, wherever that is now.
etcd_flag() {
  cat {"$MANIFESTS","$STATE/stood-down"}/etcd.yaml 2>/dev/null | sed -n "s/^ *- --$1=//p" | tail -n 1 || true
}
