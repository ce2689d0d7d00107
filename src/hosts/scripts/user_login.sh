#!/bin/bash
# Prints a new certificate and key for a user, as lines of "FIELD BASE64". `groups` has commas between.
: "${user?}" "${groups?}" "${ttl?}"
source common.sh

kubeadm kubeconfig user "--client-name=$user" ${groups:+"--org=$groups"} "--validity-period=$ttl" |
  sed -nE 's/^ *(client-(certificate|key)-data): /\1 /p'
