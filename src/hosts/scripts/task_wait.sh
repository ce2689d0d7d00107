#!/bin/bash
# Waits a few seconds for a task. Prints "running", "lost", or its exit status; and then what it has
# written since its last progress line if it has failed, or else its progress lines and warnings.
: "${name?}" "${id?}"
source common.sh

at_work() { [[ -d $TASK_AT_WORK && $(kept "$RUN/task") == "$name $id "* ]]; }
while at_work && ((SECONDS < 2)); do sleep 0.1; done
if at_work; then status=running; else status=$(kept "$RUN/status-$id"); fi
echo "${status:-lost}"
case ${status:-lost} in
  lost) ;;
  running | 0) grep -sE '^(progress|warning): ' "/var/log/repool/$name.log" || true ;;
  *) tail -n 40 "/var/log/repool/$name.log" | tac | sed '/^progress: /,$d' | tac ;;
  # The caller may not be the one who made the task's bootstrap token, and so could not hide it.
esac | sed -E 's/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/[redacted]/g'
