#!/bin/bash
# From here on a pod may write to the copy, and no call of volume_pull.sh does.
: "${machine?}"
source volume.sh

begin_call
[[ -e $WORK/verified ]] || die "its copy is not verified"
stop_unit
put "$WORK/state" 600 sealed
