#!/bin/bash
# Makes a free host one of a cluster's machines. Of two claims at once, one stands; the caller looks which.
: "${claim?}" "${reset_tool?}"
source common.sh

# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "${ID:-} ${ID_LIKE:-}")
[[ " $system " == *" debian "* || " $system " == *" ubuntu "* ]] ||
  die "its system is ${system%% *}, and repool can set up only Debian and Ubuntu"
[[ -d /run/systemd/system ]] || die "it does not run systemd"

install -d -m 700 "$RUN"
exec 9>"$RUN/claim.lock"
flock -w 30 9
[[ ! -e $STATE/claim ]] || exit 0
sign=$(kubernetes_sign)
[[ -z $sign ]] || die "it is part of another Kubernetes cluster: it has $sign"
rm -rf "$STATE"
install -d -m 700 "$STATE"
put /usr/local/sbin/repool-reset 755 "$reset_tool"
put "$STATE/claim" 600 "$claim"
