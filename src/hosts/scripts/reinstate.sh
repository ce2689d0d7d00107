#!/bin/bash
# A task: undoes withdraw.sh.
: "${machine?}"
source control_plane.sh

require_claim "$machine"
[[ -d $STATE/withdrawn ]] || exit 0
find "$STATE/withdrawn" -name '*.yaml' -exec mv -t "$MANIFESTS" {} +
[[ ! -e $MANIFESTS/kube-apiserver.yaml ]] || await_own_api_server
rmdir "$STATE/withdrawn"
