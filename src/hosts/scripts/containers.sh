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

runs() { [[ -n $(running_containers "$1") ]]; }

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
      sleep 0.1
    done
  done
}

# end_control_plane [POD...]: until the kubelet is started again. In the order of CONTROL_PLANE, none waits without
# success for one that has gone or stays.
# shellcheck disable=SC2120
end_control_plane() {
  local pod
  (($#)) || set -- "${CONTROL_PLANE[@]}"
  systemctl stop kubelet.service
  for pod; do end_containers "$pod"; done
}

# Succeeds if there was none left to kill.
kill_containers() {
  local running id
  running=$(ctr tasks list | awk '$3 ~ /RUNNING|PAUSED/ { print $1 }') || return
  for id in $running; do
    # Under cgroup v1, --all can miss even the first process. It is for those that share the host's PIDs.
    ctr tasks kill --signal KILL "$id" || true
    ctr tasks kill --all --signal KILL "$id" 2>/dev/null || true
  done
  [[ -z $running ]]
}

# Stops the kubelet and every container, so that a reboot does not bring them back either.
stop_node() {
  if systemctl cat kubelet.service >/dev/null 2>&1; then systemctl --quiet disable --now kubelet.service; fi
  have containerd || return 0
  # Containers outlive containerd, and only it can end them.
  systemctl start containerd.service
  wait_for 120 "the containers to end" kill_containers
}

# The running member's own etcdctl, which fits its etcd.
etcdctl() {
  local container process
  container=$(running_containers etcd | tail -n 1)
  [[ -n $container ]] || die "its etcd member does not run"
  process=$(ctr tasks list | awk -v id="$container" '$1 == id { print $2 }')
  ETCDCTL_API=3 "/proc/$process/root/usr/local/bin/etcdctl" --endpoints https://127.0.0.1:2379 \
    --cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key" "$@"
}

# etcd_flag NAME: its value in etcd's manifest, wherever that is now.
etcd_flag() {
  cat {"$MANIFESTS","$STATE/stood-down"}/etcd.yaml 2>/dev/null | sed -n "s/^ *- --$1=//p" | tail -n 1 || true
}
