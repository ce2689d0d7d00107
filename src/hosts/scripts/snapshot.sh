#!/bin/bash
# A task: saves a snapshot of this node's etcd member as `name`.db. backed_up.sh comes after it.
: "${machine?}" "${name?}"
source containers.sh

require_claim "$machine"
install -d -m 700 "$SNAPSHOTS"
# Tries whose copy fails replace each other, and so push out no earlier snapshot.
rm -f "$SNAPSHOTS"/*.part "$SNAPSHOTS/$(kept "$STATE/unfinished-backup").db"
put "$STATE/unfinished-backup" 600 "$name"
# It gives the file its name only once that is whole.
etcdctl --dial-timeout 20s --command-timeout 15m snapshot save "$SNAPSHOTS/$name.db"
