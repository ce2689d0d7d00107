# shellcheck shell=bash
# What a scenario begins with: it gets a lab and a Git repository of its own, steps, and ways to assert.
set -Eeuo pipefail
shopt -s inherit_errexit
export LC_ALL=C
# shellcheck source=tests/lab/lib/machines.sh
. "$(dirname "${BASH_SOURCE[0]}")/machines.sh"
# shellcheck source=tests/lab/lib/manifest.sh
. "$lab_source/lib/manifest.sh"
# shellcheck source=tests/lab/lib/operator.sh
. "$lab_source/lib/operator.sh"
# shellcheck source=tests/lab/lib/cluster.sh
. "$lab_source/lib/cluster.sh"
# shellcheck source=tests/lab/lib/writer.sh
. "$lab_source/lib/writer.sh"
# shellcheck source=tests/lab/lib/api_calls.sh
. "$lab_source/lib/api_calls.sh"
# shellcheck source=tests/lab/lib/cloud.sh
. "$lab_source/lib/cloud.sh"
# shellcheck source=tests/lab/lib/postgresql.sh
. "$lab_source/lib/postgresql.sh"

scenario=${0##*/}
program=${LAB_REPOOL:-$project/build/repool}
logs=${LAB_LOGS:-$project/build/lab-logs}/$scenario
current_step='' step_began=0

note() { echo "$scenario:         $*"; }

end_step() { [[ -z $current_step ]] || printf '%s: %s %4d s  %s\n' "$scenario" "$1" $((SECONDS - step_began)) "$current_step"; }

# step SENTENCE: names what follows, up to the next step.
step() {
  end_step ok
  current_step=$1 step_began=$SECONDS
  echo "== $(date +%T) $1" >>"$work/repool.log"
}

fail() {
  echo "$scenario: error: $*" >&2
  exit 1
}

# expect WHAT COMMAND...
expect() { "${@:2}" >/dev/null || fail "expected that $1"; }

# expect_equal WHAT ACTUAL EXPECTED. Nothing equals an empty value, which is what a failed command gives.
expect_equal() { [[ -n $2 && $2 == "$3" ]] || fail "$1: expected '$3', but found '$2'"; }

# expect_absent WHAT GREP_ARGUMENT...
expect_absent() {
  local status=0
  grep --quiet "${@:2}" || status=$?
  ((status == 1)) || fail "expected no $1"
}

# prints TEXT COMMAND...: a condition to wait for.
prints() {
  local output
  output=$("${@:2}") || return
  [[ $output == "$1" ]] || { echo "found '$output', not '$1'" && false; }
}

# Its input's lines, sorted, on one line.
sorted() { sort -V | paste -sd ' '; }

save_logs() {
  local number
  rm -rf "$logs"
  mkdir -p "$logs"
  cp "$work/repool.log" "$logs/"
  [[ ! -e $lab/cloud.log ]] || { cat "$lab/cloud.log" && cloud requests | jq -r '.requests[] | "\(.status) \(.request)"'; } >"$logs/cloud.log"
  git -C "$REPOOL_REPO" log --patch repool/status >"$logs/status.log" 2>&1
  for number in $(machines); do
    cp "$lab/machines/$number/console.log" "$logs/host$number.log"
    on "$number" journalctl --no-pager --no-hostname >>"$logs/host$number.log" 2>&1
    cp -r "$lab/machines/$number/disk/var/log/pods" "$logs/host$number-pods" 2>/dev/null
  done
  tail --lines 60 "$logs/repool.log" | cut -c 1-400
  tail --lines 15 "$logs"/host*.log | cut -c 1-240
  echo "$scenario: all logs are in $logs"
}

finish() {
  local status=$?
  trap '' INT TERM HUP
  trap - ERR
  set +e
  if ((status == 0)); then
    end_step ok
    echo "$scenario: passed in $SECONDS s"
  else
    save_logs >&2
    end_step FAILED >&2
  fi
  if ((status != 0)) && [[ -n ${LAB_KEEP:-} ]]; then
    rm "$lab/owner.pid"
    echo "$scenario: the lab stays up until: tests/lab/lab ${lab##*/} down" >&2
  else
    disown -a # Or the shell would report each job that is ended.
    lab_down
  fi
  exit "$status"
}

[[ -x $program ]] || fail "there is no program $program; run 'make build', or set LAB_REPOOL"
use_lab "$scenario-$$"
work=$lab/operator
lab_up $$
set_up_operator "$program"
trap finish EXIT
trap 'exit 130' INT TERM HUP
trap '((BASH_SUBSHELL)) || echo "$scenario: error: ${BASH_SOURCE[0]##*/}:$LINENO failed: $BASH_COMMAND" >&2' ERR
