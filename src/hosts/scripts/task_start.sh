#!/bin/bash
# Starts a script as a unit of its own, which outlives this connection, unless one is at work. Prints the
# task that is, or the last one: "NAME ID DIGEST".
: "${name?}" "${id?}" "${digest?}" "${text?}" "${limit_seconds?}"
source common.sh

install -d -m 700 "$RUN" /var/log/repool
exec 9>"$RUN/task.lock"
flock -w 30 9
# The second test is for a caller who repeats itself after a lost reply.
if [[ ! -d $TASK_AT_WORK && $(kept "$RUN/task") != "$name $id $digest" ]]; then
  unit_is_gone() { [[ $(systemctl show -P LoadState repool-task.service) == not-found ]]; }
  wait_for 30 "the last task's unit to go" unit_is_gone
  # The script may hold secrets, so it stays in memory, and only until it has been opened.
  (umask 077 && printf '%s\n' "$text" >"$RUN/task.sh")
  : >"/var/log/repool/$name.log" # Or the last such task's progress could be taken for this one's.
  # shellcheck disable=SC2016
  put "$RUN/run-task" 700 'exec <"$1" && rm "$1" && bash -s >"$2" 2>&1; echo $? >"$3"'
  systemd-run --quiet --collect --unit=repool-task --description="repool: $name" --service-type=exec \
    --property=RuntimeDirectory="${TASK_AT_WORK##*/}" --property=RuntimeMaxSec="$limit_seconds" \
    /bin/bash "$RUN/run-task" "$RUN/task.sh" "/var/log/repool/$name.log" "$RUN/status-$id" 9>&-
  put "$RUN/task" 600 "$name $id $digest"
fi
kept "$RUN/task"
