# shellcheck shell=bash disable=SC2154
# What a user of repool does: push to Git, and run the program.

# set_up_operator PROGRAM
set_up_operator() {
  # None of the caller's settings may send a test to a real repository, cluster or proxy.
  unset "${!REPOOL_@}" "${!GIT_@}" "${!HCLOUD_@}" SSH_AUTH_SOCK {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  export REPOOL_REPO=$work/infra.git REPOOL_CACHE_DIR=$work/cache REPOOL_SECRETS=$lab/secrets
  export REPOOL_SSH_CONFIG=$lab/ssh_config REPOOL_TIMEOUT=20m KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/kubectl
  mkdir -p "$work/bin"
  cp "$1" "$work/bin/repool" # So that a build meanwhile changes nothing.
  PATH=$work/bin:$image/bin:$PATH
  git init --quiet --bare --initial-branch=main "$REPOOL_REPO"
  git init --quiet --initial-branch=main "$work/infra"
  policy >"$work/infra/policy.json"
  touch "$work/repool.log"
}

# From now on $work/arguments gets the argument list of repool and of each program that it starts.
record_arguments() {
  mv "$work/bin/repool" "$work/repool"
  # With --daemonize, repool itself is the process that the scenario waits for and kills.
  printf '#!/bin/bash\nexec strace %s --output %q %q "$@"\n' \
    '--daemonize -f --seccomp-bpf -qqq -e trace=execve,execveat -e signal=none -s 1000000 -A' \
    "$work/arguments" "$work/repool" >"$work/bin/repool"
  chmod +x "$work/bin/repool"
}

# describe VERSION CONTROL_POOLS COMPUTE_POOLS: writes the manifest.
describe() { manifest "$@" >"$work/infra/manifest.json"; }

# edit manifest|policy JQ_ARGUMENT...
edit() {
  jq "${@:2}" "$work/infra/$1.json" >"$work/edited"
  mv "$work/edited" "$work/infra/$1.json"
}

push() {
  git -C "$work/infra" add --all
  git -C "$work/infra" -c user.name=Lab -c user.email=lab@example.com commit --quiet --message "$1"
  git -C "$work/infra" push --quiet "$REPOOL_REPO" main
}

# start_repool ARGUMENT...: a `reconcile` in the background. What this run logs is in last_log.
start_repool() {
  log_offset=$(stat -c %s "$work/repool.log")
  exec_outside repool reconcile -v --detailed-exitcode "$@" </dev/null &>>"$work/repool.log" &
  repool_pid=$!
}

last_log() { tail --bytes "+$((log_offset + 1))" "$work/repool.log"; }

# expect_exit PATTERN: waits for the run to end. 0 is converged, 1 failed, 2 unfinished and 3 refused.
expect_exit() {
  local status=0
  wait "$repool_pid" 2>/dev/null || status=$?
  # shellcheck disable=SC2053
  [[ $status == $1 ]] || fail "repool ended with $status, not $1"
}

converge() {
  start_repool "$@"
  expect_exit 0
}

stop_repool() {
  kill -TERM "$repool_pid"
  expect_exit 2
}

kill_repool() {
  kill -KILL "$repool_pid"
  expect_exit 137
}

# run_until WHAT COMMAND...: waits for a state that the run has to reach before it ends.
run_until() {
  local output
  until output=$("${@:2}" 2>&1); do
    kill -0 "$repool_pid" 2>/dev/null || fail "repool ended before $1${output:+: $output}"
    sleep 2
  done
}

# status JQ_ARGUMENT...: asks about the cluster's status.
status() { repool status -o json | jq '.clusters[0]' | jq --raw-output --exit-status "$@"; }

# waits_for REASON MACHINE
waits_for() {
  # shellcheck disable=SC2016
  status --arg reason "$1" --arg node "$(node_of "$2")" 'any(.waitingFor[]; .reason == $reason and .node == $node)'
}

node_of() { status ".nodes[] | select(.host.endpoint == \"$subnet.$1\") | .name"; }

nodes_of() {
  local number
  for number; do node_of "$number"; done | sorted
}

status_commit() { git -C "$REPOOL_REPO" rev-parse repool/status; }

# Has backups go to $work/backups, for the key $work/backup.key.
enable_backups() {
  age-keygen --output "$work/backup.key" 2>/dev/null
  REPOOL_BACKUP_RECIPIENT=$(age-keygen -y "$work/backup.key")
  export REPOOL_BACKUP_RECIPIENT REPOOL_BACKUP_DIR=$work/backups
}

newest_backup() { find "$work/backups" -type f -name '*.age' -printf '%T@ %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2- | grep .; }

# start_restore ARGUMENT...: as start_repool, for a `restore`.
start_restore() {
  log_offset=$(stat -c %s "$work/repool.log")
  exec_outside repool restore lab -v --lease-ttl 15s "$@" </dev/null &>>"$work/repool.log" &
  repool_pid=$!
}

# expect_no_restore EXIT_CODE PATTERN ARGUMENT...: it says so, and leaves the status as it is.
expect_no_restore() {
  local before
  before=$(status_commit)
  start_restore "${@:3}"
  expect_exit "$1"
  expect "the restore says '$2'" grep -E -- "$2" <(last_log)
  expect_equal 'the status branch' "$(status_commit)" "$before"
}
