#!/bin/bash
# Waits a few seconds for a task. Prints "running", "lost", or its exit status and the end of its output.
: "${name?}" "${id?}"
source common.sh

at_work() { [[ -d $TASK_AT_WORK && $(kept "$RUN/task") == "$name $id "* ]]; }
while at_work; do
  if ((SECONDS >= 4)); then
    echo running
    exit
  fi
  sleep 0.25
done
if [[ ! -s $RUN/status-$id ]]; then
  echo lost
  exit
fi
cat "$RUN/status-$id"
# The caller may not be the one who made the task's bootstrap token, and so could not hide it.
tail -n 40 "/var/log/repool/$name.log" | sed -E 's/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/[redacted]/g'
