#!/bin/bash
# A task: takes away what an init or a join left that did not run to its end.
: "${machine?}"
source wipe.sh

require_claim "$machine"
[[ ! -e $STATE/set-up ]] || die "it is a node that was set up, so it was left alone"
wipe_kubernetes
