#!/bin/bash
# Notes the time of a backup that is complete, and keeps the last few snapshots.
: "${machine?}"
source common.sh
source pruning.sh

require_claim "$machine"
put "$STATE/backed-up" 600 "$(date -u +%FT%TZ)"
rm -f "$STATE/unfinished-backup"
prune_snapshots "$SNAPSHOTS" "$STATE/upgrading"
