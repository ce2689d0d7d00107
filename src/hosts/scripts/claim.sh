#!/bin/bash
# Makes a free host one of a cluster's machines. Of two claims at once, one stands; the caller looks which.
# `replaces` may be the ID of a claim of ours that has to make way. $1 is SSH_CONNECTION.
: "${claim?}" "${replaces?}" "${ranges?}" "${reset_tool?}"
source common.sh
source ranges.sh

# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "${ID:-} ${ID_LIKE:-}")
[[ " $system " == *" debian "* || " $system " == *" ubuntu "* ]] ||
  die "its system is ${system%% *}, and repool can set up only Debian and Ubuntu"
[[ -d /run/systemd/system ]] || die "it does not run systemd"
# Without iproute2, which is yet to be installed, join_mesh.sh is the first to check.
if have ip; then require_free_ranges "$ranges" "${1:-}"; fi

install -d -m 700 "$RUN"
exec 9>"$RUN/claim.lock"
flock -w 30 9
if [[ -e $STATE/claim ]]; then
  [[ $(claimed id) == "$replaces" && ! -e $STATE/set-up && ! -d $TASK_AT_WORK ]] || exit 0
  require_claim "$replaces"
else
  sign=$(kubernetes_sign)
  [[ -z $sign ]] || die "it is part of another Kubernetes cluster: it has $sign"
  rm -rf "$STATE"
  install -d -m 700 "$STATE"
fi
put /usr/local/sbin/repool-reset 755 "$reset_tool"
put "$STATE/claim" 600 "$claim"
