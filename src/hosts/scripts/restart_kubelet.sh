#!/bin/bash
# A kubelet registers, and so fills in its Node's own labels, only when it starts.
: "${machine?}"
source common.sh

require_claim "$machine"
systemctl restart kubelet.service
