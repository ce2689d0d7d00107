# shellcheck shell=bash
# A Node is Ready even if its host cannot pull an image or start a pod, so a new one has to show that it can.
: "${has_kube_proxy?}"
source containerd.sh
source containers.sh

check_pod() {
  local pull='' own_network=true
  [[ -z $routed ]] || own_network=false
  [[ -z $has_kube_proxy ]] ||
    pull="{\"name\": \"pull\", \"image\": \"$(image_of kube-proxy)\", \"command\": [\"kube-proxy\", \"--version\"]}"
  cat <<END
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "repool-check", "namespace": "kube-system",
  "annotations": {"rejections": "0"}},
 "spec": {"hostNetwork": $own_network, "terminationGracePeriodSeconds": 1, "initContainers": [$pull],
          "containers": [{"name": "pause", "image": "$(image_of pause)"}]}}
END
}

# check_pod_runs MANIFEST. The kubelet goes by its own copy of its Node, which can lag, and never admits a pod that
# it has rejected. A changed manifest makes another pod.
check_pod_runs() {
  local rejections pod
  if runs repool-check; then return; fi
  rejections=$(journalctl -q -u kubelet.service -o cat --since "@$(stat -c %Y "$TASK_AT_WORK/kubeadm.yaml")" |
    grep -c 'Failed to admit pod.*repool-check' || true)
  pod=$(sed "s/\"rejections\": \"[0-9]*\"/\"rejections\": \"$rejections\"/" "$1")
  if differs "$1" "$pod"; then put "$1" 600 "$pod"; fi
  return 1
}

has_room() {
  kubectl --kubeconfig "$KUBERNETES/kubelet.conf" --cache-dir "$RUN/kubectl" --request-timeout 15s \
    get node "$(claimed name)" -o "jsonpath={.status.allocatable.pods}" | grep '^[1-9]'
}

require_pod_to_start() {
  local manifest=$MANIFESTS/repool-check.yaml cause status=0
  say 'starting a first pod'
  # Until its Node shows room for pods, the kubelet would reject this one for good.
  wait_for 120 'the kubelet to report its capacity' has_room
  put "$manifest" 600 "$(check_pod)"
  (wait_for 180 'a pod' check_pod_runs "$manifest") 2>/dev/null || status=$?
  rm "$manifest"
  ((status != 0)) || return 0
  cause=$(journalctl -q -u kubelet.service -o cat | grep -E '(Error syncing|Failed to admit) pod.*repool-check' | tail -n 1 |
    sed -E 's/.*( err="|desc = )//; s/"* pod=".*//; s/\\//g' || true)
  die "no pod starts on it; the kubelet says: ${cause:-$(journalctl -q -u kubelet.service -n 3 -o cat)}"
}
