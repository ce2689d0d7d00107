#!/bin/bash
# Prints the task that is at work, if any: "NAME ID DIGEST".
source common.sh

[[ -d $TASK_AT_WORK ]] || exit 0
flock -w 30 "$RUN/task.lock" cat "$RUN/task"
