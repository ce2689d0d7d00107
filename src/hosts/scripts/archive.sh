#!/bin/bash
# Prints a tar archive of the snapshot `name`, as snapshot.db, and of the folder pki.
: "${name?}"
source common.sh

tar -c --transform 's|^[^/]*\.db$|snapshot.db|' -C "$SNAPSHOTS" "$name.db" -C "$KUBERNETES" pki
