#!/usr/bin/env bash
# The tree keeps to its layers, and the check notices each way of breaking them.
set -euo pipefail
source=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check() { cmake -P cmake/check_layers.cmake 2>&1 | tr -s ' \n' ' '; }

# refuses FILE LINE MESSAGE: with LINE added to FILE, the check fails and says MESSAGE.
refuses() (
  rm -rf "${work:?}"/*
  cp -r "$source"/{apply,cmake,diff,src} "$work"
  cd "$work"
  mkdir -p "$(dirname "$1")"
  echo "$2" >>"$1"
  if said=$(check) || [[ $said != *"$3"* ]]; then
    echo "$2 in $1 should give '$3', but gave: $said" >&2
    exit 1
  fi
)

(cd "$source" && check)
refuses diff/state/inventory.cpp '#include "diff/diff.hpp"' 'diff/state may not use diff'
refuses src/support/log.cpp '#include <apply/ports/clock.hpp>' 'src/support may not use apply/ports'
refuses src/etcd/client.cpp '#include "../forge/forge.hpp"' 'src/etcd may not use src/forge'
refuses apply/pass/pass.cpp '#include <nlohmann/json.hpp>' 'only through its ports'
refuses src/new/new.cpp '' 'src/new is not in cmake/layers.cmake'
refuses cmake/layers.cmake 'repool_layer(src/a USES src/b)' 'does not stand above it'
