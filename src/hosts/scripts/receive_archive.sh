#!/bin/bash
# Adds its input, on descriptor 3, to the archive that from_archive.sh restores. `offset` is where that belongs.
: "${machine?}" "${offset?}"
source common.sh

require_claim "$machine"
install -d -m 700 "$SNAPSHOTS"
umask 077
truncate --size "$offset" "$SNAPSHOTS/restore.part"
cat <&3 >>"$SNAPSHOTS/restore.part"
