# shellcheck shell=bash disable=SC2154
# Local volumes, as local-path-provisioner makes them.
# shellcheck source=tests/lab/volumes/downloads.sh
. "$lab_source/volumes/downloads.sh"

volumes=/opt/local-path-provisioner

# offer_rsync MACHINE...: apt can install it there.
offer_rsync() {
  local number
  for number; do
    tar --create --directory "$rsync_packages" . | on "$number" sh -ec 'mkdir /srv/rsync; tar --extract --directory /srv/rsync
      chmod -R a+rX /srv/rsync; echo "deb [trusted=yes] file:/srv/rsync ./" >/etc/apt/sources.list.d/rsync.list'
  done
}

# create_volume NAME CLAIM NODE [local]: the folder $volumes/NAME, kept for that claim unless that is empty.
# A `local` one needs its folder.
create_volume() {
  jq -n --arg name "$1" --arg claim "$2" --arg node "$3" --arg type "${4:-hostPath}" --arg path "$volumes/$1" '
    {apiVersion: "v1", kind: "PersistentVolume",
     metadata: {$name, annotations: {"pv.kubernetes.io/provisioned-by": "rancher.io/local-path",
                                     "local.path.provisioner/selected-node": $node}},
     spec: {capacity: {storage: "10Gi"}, accessModes: ["ReadWriteOnce"], persistentVolumeReclaimPolicy: "Delete",
            storageClassName: "local-path", claimRef: (if $claim == "" then null else {namespace: "default", name: $claim} end),
            ($type): ({$path} + if $type == "hostPath" then {type: "DirectoryOrCreate"} else {} end),
            nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
              {key: "kubernetes.io/hostname", operator: "In", values: [$node]}]}]}}}}' | kube create -f - >/dev/null
}

node_of_volume() { kube get pv "$1" -o 'jsonpath={.spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0]}'; }

node_of_pod() { kube get pod "$1" -o 'jsonpath={.spec.nodeName}'; }

is_ready() { prints True kube get pod "$1" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'; }

is_logged() { last_log | grep -F -- "$1"; }

# await_log TEXT: returns within moments of it, since some stages of a move are short.
await_log() {
  until is_logged "$1" >/dev/null; do
    kill -0 "$repool_pid" 2>/dev/null || fail "repool ended before it logged '$1'"
    sleep 0.02
  done
}

# expect_no_trace MACHINE...: of a move, be it a daemon, a password or a record.
expect_no_trace() {
  local number
  for number; do
    expect_equal "what a move has left on machine $number" \
      "[$(on "$number" sh -c 'pgrep -a rsync; ls -d /run/repool-move-* /var/lib/repool/moves/* 2>/dev/null; true')]" '[]'
  done
  expect_equal 'the records of moves' "[$(kube get pv -l repool.dev/volume-move -o name)]" '[]'
}
