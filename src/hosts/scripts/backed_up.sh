#!/bin/bash
# Notes the time of a backup that is complete.
: "${machine?}"
source common.sh

require_claim "$machine"
put "$STATE/backed-up" 600 "$(date -u +%FT%TZ)"
