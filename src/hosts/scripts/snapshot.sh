#!/bin/bash
# A task: saves a snapshot of this node's etcd member as `name`.db, and keeps the last few.
: "${machine?}" "${name?}"
source containers.sh
source pruning.sh

require_claim "$machine"
container=$(running_containers etcd | tail -n 1)
[[ -n $container ]] || die "its etcd member does not run"
process=$(ctr tasks list | awk -v id="$container" '$1 == id { print $2 }')
install -d -m 700 "$SNAPSHOTS"
rm -f "$SNAPSHOTS"/*.part
# The image's own etcdctl fits its etcd. It gives the file its name only once that is whole.
ETCDCTL_API=3 "/proc/$process/root/usr/local/bin/etcdctl" --endpoints https://127.0.0.1:2379 \
  --cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key" \
  --dial-timeout 20s --command-timeout 15m snapshot save "$SNAPSHOTS/$name.db"
prune_snapshots "$SNAPSHOTS" "$STATE/upgrading"
