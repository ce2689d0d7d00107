# shellcheck shell=bash
# The cluster's ranges are routed into the mesh, so whatever else the host reaches in them would be cut off.

# addresses_in_use SSH_CONNECTION: prints lines of "ADDRESS[/PREFIX] WHAT", but for repool's own.
addresses_in_use() {
  [[ -z $1 ]] || echo "${1%% *} the SSH client's address"
  ip -o -4 address show | awk '$2 !~ /^repool/ { sub(/\/.*/, "", $4); print $4, "its address on " $2 }'
  ip -o -4 route show | awk '/ dev repool/ { next }
    { for (i = 1; i < NF; i++) if ($i == "via") print $(i + 1), "its gateway" }
    $1 ~ /^[0-9]/ { print $1, "its route to" }'
  { cat /etc/resolv.conf /run/systemd/resolve/resolv.conf 2>/dev/null || true; } |
    awk '$1 == "nameserver" { print $2, "its name server" }'
}

# lies_in ADDRESS[/PREFIX] RANGE. A wider route does not: most of it still works.
lies_in() {
  local form='^([0-9]+)\.([0-9]+)\.([0-9]+)\.([0-9]+)(/([0-9]+))?$' text first=() prefix=()
  for text; do
    [[ $text =~ $form ]] || return 1
    first+=($((((10#${BASH_REMATCH[1]} * 256 + 10#${BASH_REMATCH[2]}) * 256 + 10#${BASH_REMATCH[3]}) * 256 +
      10#${BASH_REMATCH[4]})))
    prefix+=("${BASH_REMATCH[6]:-32}")
  done
  ((prefix[0] >= prefix[1] && (first[0] ^ first[1]) >> (32 - prefix[1]) == 0))
}

# first_clash RANGES: of such lines on stdin, describes the first that lies in one of them.
first_clash() {
  local address what range
  while read -r address what; do
    for range in $1; do
      lies_in "$address" "$range" || continue
      echo "$what $address lies in the cluster's range $range; change network, podRange or serviceRange"
      return
    done
  done
}

# require_free_ranges RANGES SSH_CONNECTION
require_free_ranges() {
  local in_use clash
  in_use=$(addresses_in_use "$2")
  clash=$(first_clash "$1" <<<"$in_use")
  [[ -z $clash ]] || die "$clash"
}
