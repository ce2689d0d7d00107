#!/bin/bash
# For the first move of a local volume from or to this host. Debian's package starts no daemon.
: "${machine?}"
source apt.sh

require_claim "$machine"
say "installing rsync"
install_missing rsync:rsync
