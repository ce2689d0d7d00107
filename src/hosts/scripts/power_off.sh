#!/bin/bash
# A task: the nearest to pulling the plug that leaves the host within reach for its reset.
: "${machine?}"
source containers.sh

require_claim "$machine"
stop_node
sync -f /etc/systemd/system
put "$STATE/off" 600 yes
