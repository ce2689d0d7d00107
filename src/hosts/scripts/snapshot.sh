#!/bin/bash
# A task: saves a snapshot of this node's etcd member as `name`.db, and keeps the last few.
: "${machine?}" "${name?}"
source containers.sh
source pruning.sh

require_claim "$machine"
install -d -m 700 "$SNAPSHOTS"
rm -f "$SNAPSHOTS"/*.part
# It gives the file its name only once that is whole.
etcdctl --dial-timeout 20s --command-timeout 15m snapshot save "$SNAPSHOTS/$name.db"
prune_snapshots "$SNAPSHOTS" "$STATE/upgrading"
