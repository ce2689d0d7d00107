#!/bin/bash
# Prints the mesh addresses at which this node reaches an API server, etcd or a kubelet. It tries `addresses` and
# the servers of its API proxy, but not those in `except`. It changes nothing.
: "${addresses?}" "${except?}"
source common.sh

# shellcheck disable=SC2016
try() { if timeout 5 bash -c '</dev/tcp/$0/$1' "$1" "$2" 2>/dev/null; then echo "$1"; fi; }

for address in $addresses $(kept "$CONFIG/haproxy.cfg" | awk '$1 == "server" { print $2 }'); do
  [[ " $except " != *" $address "* ]] || continue
  except+=" $address"
  for port in 6443 2379 10250; do try "$address" "$port" & done
done
wait
