# shellcheck shell=bash disable=SC2154
# A client that writes to the API all along, and notes each write that was acknowledged.

write_forever() {
  local count=0 number
  while true; do
    for number in $(control_machines); do
      while call_api "$number" /api/v1/namespaces/writer/configmaps --output /dev/null \
        --json "{\"metadata\": {\"name\": \"write-$((++count))\"}}"; do
        echo "write-$count $EPOCHREALTIME" >>"$work/acknowledged"
        sleep 0.5
      done
    done
    sleep 0.2
  done
}

acknowledged_writes() { wc -l <"$work/acknowledged"; }

has_more_writes_than() { (($(acknowledged_writes) > $1)); }

start_writer() {
  kube create namespace writer >/dev/null
  : >"$work/acknowledged"
  (enter_cgroup writer && write_forever) </dev/null &>/dev/null &
  disown
  wait_until 180 'a write is acknowledged' has_more_writes_than 0
}

expect_no_lost_write() {
  local lost
  wait_until 180 'another write is acknowledged' has_more_writes_than "$(acknowledged_writes)"
  remove_cgroup writer
  kube --namespace writer get configmaps -o name | cut -d / -f 2 | sort >"$work/stored"
  lost=$(cut -d ' ' -f 1 "$work/acknowledged" | sort | comm -23 - "$work/stored")
  [[ -z $lost ]] || fail "these acknowledged writes were lost: $(sorted <<<"$lost")"
  note "$(awk 'NR > 1 && $2 - last > gap { gap = $2 - last; at = last } { last = $2 }
    END { printf "%d writes, half a second apart; the longest gap was %.1f s, %d s after the first", NR, gap, at - first }
    NR == 1 { first = $2 }' "$work/acknowledged")"
}
