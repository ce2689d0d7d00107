#!/bin/bash
# One `stage` of turning encryption on in a cluster that runs. Each is done on all control hosts before the next.
#   show     prints the host's key, or else a new one
#   share    has it read with `key`
#   write    has it write with its key, and waits until its API server does
#   rewrite  writes every Secret again; one host is enough
#   finish   notes that
: "${machine?}" "${stage?}"
source containers.sh
source control_plane.sh
source encryption.sh

PREFIX=k8s:enc:secretbox:v1:repool-1:

own_admin() { admin --server "$(own_api_server)" "$@"; }

# The API server looks at the file once a minute.
writes_encrypted() {
  local name stored
  name=repool-encryption-$(claimed name)
  own_admin -n kube-system delete secret "$name" --ignore-not-found && own_admin -n kube-system create secret generic "$name" ||
    return
  stored=$(etcdctl get "/registry/secrets/kube-system/$name" | grep -acF "$PREFIX") || true
  own_admin -n kube-system delete secret "$name"
  [[ $stored == 1 ]]
}

clear_secrets() {
  etcdctl --command-timeout 5m get --prefix /registry/secrets/ | tr -d '\0' |
    awk -v prefix="$PREFIX" 'name && index($0, prefix) != 1 { print name } { name = /^\/registry\/secrets\// ? substr($0, 19) : "" }'
}

rewrite() {
  local left refusals
  # A Secret that has changed or gone meanwhile makes this fail too, so etcd has the last word.
  refusals=$(own_admin --request-timeout 10m get secrets --all-namespaces -o json |
    own_admin replace --validate=false -f - 2>&1 >/dev/null | cut -c 1-200 | head -n 2) || true
  left=$(clear_secrets)
  [[ -z $left ]] || die "these Secrets are still not encrypted: $(head -n 5 <<<"$left" | paste -sd ' '); $refusals"
}

require_claim "$machine"
case $stage in
  show) encryption_key | grep . || new_encryption_key ;;
  share)
    [[ $(encryption_key) != "${key?}" ]] || exit 0
    ! is_encrypting || die "it encrypts Secrets with another key than the other control hosts have: see $ENCRYPTION"
    write_encryption "$key" read
    ;;
  write)
    is_encrypting || write_encryption "$(encryption_key)" write
    PAUSE=3 wait_for 180 "the API server to encrypt Secrets" writes_encrypted
    ;;
  rewrite) rewrite ;;
  finish) put "$ENCRYPTED" 644 yes ;;
esac
