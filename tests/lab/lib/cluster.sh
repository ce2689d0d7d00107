# shellcheck shell=bash disable=SC2154
# What the cluster and its machines say of themselves. Apart from the kubeconfig, none of it goes through repool.

mesh=repool0

machines() { find "$lab/machines" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -n; }

# create_machines N...: ordinary ones.
create_machines() {
  local number
  for number; do create_machine "$number"; done
}

fetch_kubeconfig() {
  outside repool kubeconfig lab >"$KUBECONFIG" 2>>"$work/repool.log"
  unpack_kubeconfig
}

# For curl.
unpack_kubeconfig() {
  local field
  kubectl config view --raw -o json >"$work/kubeconfig.json"
  for field in certificate-authority client-certificate client-key; do
    jq -r ".clusters[0].cluster + .users[0].user | .[\"$field-data\"]" "$work/kubeconfig.json" | base64 -d >"$work/$field"
  done
}

# call_api N PATH CURL_ARGUMENT...: of the API server on that machine.
call_api() {
  outside curl --fail --silent --connect-timeout 3 --max-time 10 --cacert "$work/certificate-authority" \
    --cert "$work/client-certificate" --key "$work/client-key" --resolve "kubernetes:6443:$subnet.$1" \
    "https://kubernetes:6443$2" "${@:3}"
}

# Those whose disk has an API server's manifest, on or off.
control_machines() {
  local number
  for number in $(machines); do
    [[ ! -f $lab/machines/$number/disk/etc/kubernetes/manifests/kube-apiserver.yaml ]] || echo "$number"
  done
}

live_control_machine() {
  local number deadline=$((SECONDS + 180))
  while ((SECONDS < deadline)); do
    for number in $(control_machines); do
      if call_api "$number" /readyz >/dev/null; then echo "$number" && return; fi
    done
    sleep 1
  done
  fail 'no API server is ready'
}

# kubectl, with whichever control node works.
kube() {
  local number
  number=$(live_control_machine) || return
  outside kubectl --server "https://$subnet.$number:6443" --tls-server-name kubernetes --request-timeout 30s "$@"
}

# query RESOURCE JQ_FILTER: what the filter gives for each item, sorted, on one line.
query() { kube get "$1" -o json | jq -r ".items[] | $2" | sorted; }

node_names() { query nodes .metadata.name; }

working_nodes() {
  query nodes 'select(any(.status.conditions[]; .type == "Ready" and .status == "True") and (.spec.unschedulable | not))
    | .metadata.name'
}

# await_not_ready N
await_not_ready() {
  wait_until 180 "the Node of machine $1 is not Ready" prints true query nodes \
    "select(.metadata.name == \"$(node_of "$1")\") | any(.status.conditions[]; .type == \"Ready\" and .status != \"True\")"
}

boot_id_of() { on "$1" cat /proc/sys/kernel/random/boot_id; }

kubelet_version() { kube get node "$(node_of "$1")" -o 'jsonpath={.status.nodeInfo.kubeletVersion}'; }

api_server_version() { call_api "$1" /version | jq -r .gitVersion; }

# expect_version VERSION N...: of their kubelets, and of the API servers on them.
expect_version() {
  local number
  for number in "${@:2}"; do
    expect_equal "the kubelet of machine $number" "$(kubelet_version "$number")" "v$1"
    control_machines | grep -x "$number" >/dev/null || continue
    wait_until 180 "the API server of machine $number is at $1" prints "v$1" api_server_version "$number"
  done
}

lock() { kube label node "$(node_of "$1")" claudie.io/upgrade-lock=true >/dev/null; }

unlock() { kube label node "$(node_of "$1")" claudie.io/upgrade-lock- >/dev/null; }

# etcd_on N ARGUMENT...: etcdctl, for the member on that machine.
etcd_on() {
  local pki=$lab/machines/$1/disk/etc/kubernetes/pki/etcd
  nsenter --target "$(init_of "$1")" --net etcdctl --endpoints https://127.0.0.1:2379 --cacert "$pki/ca.crt" \
    --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" --command-timeout 30s "${@:2}"
}

# etcd_members N: the names that the member on that machine knows, with a mark on those that do not vote.
etcd_members() {
  etcd_on "$1" member list -w json | jq -r '.members[] | (.name // "unstarted") + if .isLearner then "(learner)" else "" end' | sorted
}

mesh_peers() { on "$1" wg show "$mesh" endpoints | sed 's/.*\.//; s/:.*//' | sorted; }

# expect_cluster CONTROL_MACHINES COMPUTE_MACHINES: these and no others, in Kubernetes, in etcd and in the mesh.
expect_cluster() {
  local control all number
  read -ra control <<<"$1"
  read -ra all <<<"$1 $2"
  expect_equal 'the Nodes' "$(node_names)" "$(nodes_of "${all[@]}")"
  wait_until 180 'all Nodes are Ready and uncordoned' prints "$(nodes_of "${all[@]}")" working_nodes
  expect_equal "etcd's members" "$(etcd_members "${control[0]}")" "$(nodes_of "${control[@]}")"
  wait_until 180 "etcd's members are healthy" etcd_on "${control[0]}" endpoint health --cluster
  for number in "${all[@]}"; do
    expect_equal "the mesh peers of machine $number" "[$(mesh_peers "$number")]" \
      "[$(printf '%s\n' "${all[@]}" | sed "/^$number$/d" | sorted)]"
  done
}

# expect_reset N...: nothing of the cluster is left on them.
expect_reset() {
  local number
  for number; do
    # shellcheck disable=SC2016
    expect_equal "what is left on machine $number" "$(on "$number" bash -c '
      for path in /etc/kubernetes/{*.conf,pki/*,manifests/*} /var/lib/{etcd/member,kubelet/pki/*,repool} /etc/repool \
        /etc/cni/net.d/* "/sys/class/net/$1"; do
        [[ ! -e $path ]] || echo "$path"
      done
      for name in kube etcd wireguard; do pgrep --list-name "^$name"; done
      echo nothing' - "$mesh")" nothing
  done
}

# run_workload NAME: applies workloads/NAME.yaml, and waits for its Deployment.
run_workload() {
  kube apply -f "$lab_source/workloads/$1.yaml" >/dev/null
  await_workload "$1"
}

await_workload() {
  wait_until 180 "the pods of $1 are ready" prints true query deployments \
    "select(.metadata.name == \"$1\") | .status.readyReplicas == .spec.replicas and .status.replicas == .spec.replicas"
}

# pod_on N: the pod of the workload "web" on that machine.
pod_on() { query pods "select(.spec.nodeName == \"$(node_of "$1")\" and .metadata.labels.app == \"web\") | .metadata.name" | grep .; }

# expect_service_across N M: the pod on N gets an answer from the pod on M, by the Service's address.
expect_service_across() {
  local client server address
  client=$(pod_on "$1") server=$(pod_on "$2")
  address=$(kube get service web -o 'jsonpath={.spec.clusterIP}')
  wait_until 180 "$client reaches $server through the Service" \
    prints "$server" kube exec "$client" -- timeout 5 wget -qO- "http://$address/"
}
