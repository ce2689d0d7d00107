# shellcheck shell=bash
# What init.sh does besides, if the cluster is restored. `archive` is the SHA-256 of the received archive.
: "${archive?}" "${encrypts?}"
source encryption.sh
source etcd_data.sh
source node.sh

RECEIVED=$SNAPSHOTS/restore.part

# The lost host's own certificates name its addresses, so kubeadm has to issue others.
unpack_keys() {
  tar -xf "$RECEIVED" -C "$KUBERNETES" --no-same-owner pki
  rm -f "$PKI"/{apiserver,apiserver-{etcd,kubelet}-client,front-proxy-client,etcd/{server,peer,healthcheck-client}}.{crt,key}
  # For a snapshot from before the policy asked for it. A later run writes the Secrets again.
  [[ -z $encrypts || -e $ENCRYPTION ]] || write_encryption "$(new_encryption_key)" write
}

unpack_snapshot() (
  kubeadm init phase etcd local --config "$KUBEADM_CONFIG" >/dev/null
  find_etcd_folders
  trap tidy EXIT
  find_tool
  empty_work_folder
  tar -xf "$RECEIVED" -C "$work" snapshot.db
  rebuild
  rm "$MANIFESTS/etcd.yaml"
  mv -T "$work/data/member" "$data/member"
  # kubeadm takes no other name beside "all".
  grep -qF '"ignorePreflightErrors":["all"]' "$KUBEADM_CONFIG" ||
    echo "--ignore-preflight-errors=DirAvailable-${data//\//-}" >"$TASK_AT_WORK/init-flags"
)

# Leaves the keys and etcd's data where kubeadm init takes them up, and the flags for that in `init_flags`.
unpack_archive() {
  [[ $(sha256sum <"$RECEIVED") == "$archive  -" ]] || die "the archive did not arrive whole"
  # It would start an empty etcd.
  systemctl stop kubelet.service
  say 'pulling images'
  kubeadm init phase preflight --config "$KUBEADM_CONFIG"
  say 'restoring the snapshot'
  unpack_keys
  : >"$TASK_AT_WORK/init-flags"
  unpack_snapshot
  # shellcheck disable=SC2034
  mapfile -t init_flags <"$TASK_AT_WORK/init-flags"
}

# The Node that this host's kubelet has made has no such label yet.
lost_control_nodes() { admin get nodes --selector repool.dev/role=control -o name; }

delete_node() {
  # A finalizer's controller may have run on the lost hosts.
  admin patch "$1" --type merge --patch '{"metadata": {"finalizers": null}}' || true
  admin delete "$1" --ignore-not-found --timeout 10s
}

# A new server has the name of a lost one, whose Node has a providerID and a pod range that cannot change.
delete_lost_nodes() {
  local nodes node
  PAUSE=1 wait_for 120 'the list of Nodes' lost_control_nodes
  nodes=$(lost_control_nodes)
  for node in $nodes; do PAUSE=1 wait_for 120 "the lost $node to go" delete_node "$node"; done
  grep -qxF "node/$(claimed name)" <<<"$nodes" || return 0
  systemctl restart kubelet.service
  PAUSE=1 wait_for 120 'the kubelet to register' admin get node "$(claimed name)"
  kubeadm init phase upload-config kubelet --config "$KUBEADM_CONFIG"
  kubeadm init phase mark-control-plane --config "$KUBEADM_CONFIG"
}
