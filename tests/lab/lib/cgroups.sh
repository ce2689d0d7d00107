# shellcheck shell=bash disable=SC2154
# Every process of a lab is in the lab's cgroups, which is how all of them are found and ended.
# $lab/cgroups lists the lab's folder in each hierarchy. The groups below it are named by their users.

make_cgroup() {
  mkdir -p "$1"
  if [[ -e $1/cgroup.clone_children && -e $1/cpuset.cpus ]]; then # A new cpuset of version 1 is empty.
    cat "$1/../cpuset.cpus" >"$1/cpuset.cpus"
    cat "$1/../cpuset.mems" >"$1/cpuset.mems"
  fi
}

# The lab weighs as much as 32 ordinary processes: starved by a build, etcd's members would lose each other.
make_lab_cgroups() {
  local name=repool-lab-${lab##*/} controllers path folder
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    # With version 2 alone, a group that has processes cannot hand controllers down, so the caller's will not do.
    echo "/sys/fs/cgroup/$name" >"$lab/cgroups"
    make_cgroup "/sys/fs/cgroup/$name"
    for folder in /sys/fs/cgroup{,"/$name"}; do
      echo '+cpu +cpuset +memory +pids' >"$folder/cgroup.subtree_control" || fail "cannot enable controllers in $folder"
    done
    echo 3200 >"/sys/fs/cgroup/$name/cpu.weight"
    return
  fi
  while IFS=: read -r _ controllers path; do
    folder=${controllers#name=}
    echo "/sys/fs/cgroup/${folder:-unified}${path%/}/$name"
  done </proc/self/cgroup >"$lab/cgroups"
  while read -r folder; do
    make_cgroup "$folder"
    [[ ! -e $folder/cpu.shares ]] || echo 32768 >"$folder/cpu.shares"
  done <"$lab/cgroups"
}

# enter_cgroup GROUP: moves this shell there.
enter_cgroup() {
  local folder
  while read -r folder; do
    [[ -d $folder/$1 ]] || make_cgroup "$folder/$1"
    echo "$BASHPID" >"$folder/$1/cgroup.procs"
  done <"$lab/cgroups"
}

try_to_remove_cgroup() {
  local folder
  while read -r folder; do
    # runc may have been killed while it had a container frozen, and a frozen process does not end.
    [[ ! -e $folder/$1/freezer.state ]] || find "$folder/$1" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
  done <"$lab/cgroups"
  while read -r folder; do
    [[ -d $folder/$1 ]] || continue
    find "$folder/$1" -name cgroup.procs -print0 | xargs -0 cat | xargs -r kill -KILL || true
    find "$folder/$1" -depth -type d -exec rmdir {} + || return 1 # In a trap, a bare return may give 0.
  done <"$lab/cgroups"
}

# remove_cgroup GROUP: ends all that runs in it. An empty GROUP is the whole lab.
remove_cgroup() {
  [[ ! -e $lab/cgroups ]] || wait_until 60 "the processes of ${lab##*/}/$1 have ended" try_to_remove_cgroup "$1"
}
