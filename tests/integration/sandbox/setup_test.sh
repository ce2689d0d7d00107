#!/usr/bin/env bash
# Tests the set-up scripts on a pretended system: a PATH of few programs, made-up package tools and a mirror
# on disk. Nothing is installed and nothing is fetched.
# shellcheck disable=SC2016,SC2317  # Made-up programs are given as text, and test cases are called by name.
set -euo pipefail
scripts=$(cd "$(dirname "$0")/../../../scripts" && pwd)
# shellcheck source=scripts/kubernetes-pin
. "$scripts/kubernetes-pin"
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubectl)

# program FILE BODY
program() {
  mkdir -p "${1%/*}"
  printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

fresh_system() {
  local name
  system="$top/$1 system"
  cache=$system/cache/repool/$KUBERNETES_FOLDER
  mkdir -p "$system/bin"
  for name in bash chmod cp curl dirname env flock gzip install ln mkdir mv realpath rm sha256sum tar; do
    ln -s "$(command -v "$name")" "$system/bin/"
  done
  program "$system/bin/id" 'echo 1000'
  program "$system/bin/uname" 'echo Linux x86_64'

  kubernetes=$top/$1-mirror/v$KUBERNETES_VERSION/bin/linux/amd64
  for name in "${programs[@]:1}"; do
    program "$kubernetes/$name" 'echo released'
    sha256sum <"$kubernetes/$name" | head -c 64 >"$kubernetes/$name.sha256"
  done
  etcd=$top/$1-mirror/v$ETCD_RELEASE_VERSION
  local release=etcd-v$ETCD_RELEASE_VERSION-linux-amd64
  program "$etcd/$release/etcd" 'echo released'
  (cd "$etcd" && tar -czf "$release.tar.gz" "$release" && sha256sum "$release.tar.gz" "$release/etcd" >SHA256SUMS)
  mirror=file://$top/$1-mirror
}

# expect STATUS TEXT [NAME=VALUE...] COMMAND...: an empty TEXT means that it says nothing.
expect() {
  local status=0 output
  output=$(env -i PATH="$system/bin" XDG_CACHE_HOME="$system/cache" CALLS="$system/calls" \
    REPOOL_KUBERNETES_MIRROR="$mirror" REPOOL_ETCD_MIRROR="$mirror" "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* && (-n $2 || -z $output) ]] && return
  printf 'expected status %s and "%s", but got %s and:\n%s\n' "$1" "$2" "$status" "$output"
  return 1
}

debian_with() {
  program "$system/bin/dpkg-query" "echo 'config-files libwrap0'; printf 'installed %s\n' $*"
  program "$system/bin/apt-get" 'echo "apt-get $*" >>"$CALLS"'
}

test_releases_are_installed_once_and_put_on_path() {
  expect 0 'downloading Kubernetes' "$scripts/setup-kubernetes"
  rm -r "$kubernetes" "$etcd"
  expect 0 '' "$scripts/setup-kubernetes"
  expect 0 released "$scripts/setup-kubernetes" etcd
}

test_the_report_says_how_to_reach_kubectl_only_if_it_is_not_on_path() {
  expect 0 "export PATH=$(printf %q "$cache/bin"):" "$scripts/setup-kubernetes" --report
  program "$system/bin/kubectl" ''
  expect 0 'where repool finds them' "$scripts/setup-kubernetes" --report
  expect 1 '' bash -c '"$0" --report | { read -r _ && read -r _; }' "$scripts/setup-kubernetes"
}

test_away_from_a_checkout_curl_is_asked_for_and_not_installed() {
  debian_with ca-certificates
  rm "$system/bin/curl"
  cp "$scripts"/{setup-kubernetes,setup-common,kubernetes-pin} "$system/"
  expect 1 'this needs curl' "$system/setup-kubernetes"
  [[ ! -e $system/calls && ! -e $cache ]]
}

test_a_wrong_checksum_installs_nothing() {
  echo 'echo changed' >>"$kubernetes/kubectl"
  expect 1 'the checksum of kubectl is' "$scripts/setup-kubernetes"
  [[ ! -e $cache && ! -e $cache.partial ]]
}

test_a_wrong_checksum_of_etcd_installs_nothing() {
  echo changed | tee -a "$etcd"/*.tar.gz >/dev/null
  expect 1 'the checksum of etcd-' "$scripts/setup-kubernetes"
  [[ ! -e $cache ]]
}

test_an_error_page_is_no_checksum() {
  echo '<html>' >"$kubernetes/kube-scheduler.sha256"
  expect 1 'holds no checksum of kube-scheduler' "$scripts/setup-kubernetes"
}

test_a_killed_install_is_made_good_by_the_next() {
  program "$system/bin/micromamba" 'kill -KILL $PPID'
  expect 137 'with micromamba' "$scripts/setup-kubernetes"
  [[ ! -e $cache ]]
  rm "$system/bin/micromamba"
  expect 0 released "$scripts/setup-kubernetes" kubectl
  [[ ! -e $cache.partial ]]
}

test_a_folder_that_lost_a_binary_is_filled_again() {
  expect 0 downloading "$scripts/setup-kubernetes"
  rm "$cache/bin/kube-scheduler"
  expect 0 downloading "$scripts/setup-kubernetes" kube-scheduler
}

test_binaries_on_path_are_used_as_they_are() {
  for name in "${programs[@]}"; do program "$system/bin/$name" 'echo own'; done
  expect 0 own "$scripts/setup-kubernetes" etcd
  [[ ! -e $system/cache ]]
}

test_a_chosen_folder_is_used_or_refused() {
  for name in "${programs[@]}"; do program "$system/chosen/$name" 'echo chosen'; done
  expect 0 chosen REPOOL_KUBE_BIN="$system/chosen" "$scripts/setup-kubernetes" kubectl
  rm "$system/chosen/etcd"
  expect 1 'which lacks etcd' REPOOL_KUBE_BIN="$system/chosen" "$scripts/setup-kubernetes"
}

test_conda_forge_comes_before_the_releases_and_a_failing_tool_is_passed_over() {
  program "$system/bin/micromamba" 'exit 1'
  for name in "${programs[@]}"; do program "$system/bin/forge/bin/$name" 'echo forged'; done
  program "$system/bin/conda" 'echo "$*" >"$CALLS"; cp -r "${0%/*}/forge" "$5"'
  expect 0 forged "$scripts/setup-kubernetes" kube-apiserver
  grep -q -- "--override-channels -c conda-forge .*kubernetes-server=$KUBERNETES_VERSION" "$system/calls"
}

test_only_missing_packages_of_the_groups_are_installed_through_sudo() {
  debian_with ca-certificates
  program "$system/bin/sudo" 'echo -n "sudo " >>"$CALLS"; exec "$@"'
  program "$system/bin/clang++-22" ''
  program "$system/bin/clang-tidy-22" ''
  program "$system/bin/flake8" ''
  program "$system/bin/mypy" ''
  expect 0 '' "$scripts/setup-packages" download
  [[ ! -e $system/calls ]]
  expect 0 'installing Debian packages: clang-format python3-markdown-it shellcheck libwrap0' "$scripts/setup-packages" lint sshd
  grep -q '^sudo apt-get update' "$system/calls"
  grep -q '^sudo apt-get install .*--no-install-recommends .* clang-format python3-markdown-it shellcheck libwrap0$' "$system/calls"
}

test_without_sudo_the_command_for_root_is_given() {
  debian_with ca-certificates
  expect 1 'apt-get install --no-install-recommends openssh-client openssl' "$scripts/setup-packages" test
  [[ ! -e $system/calls ]]
}

test_another_system_gets_a_list() {
  expect 1 'these Debian packages, then try again: g++ cmake ninja-build' "$scripts/setup-packages" build
}

failed=0
for case in $(compgen -A function test_); do
  set +e
  (
    set -e
    fresh_system "$case"
    "$case"
  )
  status=$?
  set -e
  if ((status == 0)); then echo "ok: $case"; else echo "FAILED: $case" && failed=1; fi
done
exit "$failed"
