# shellcheck shell=bash disable=SC2034
# What every script begins with. Scripts run as root. repool sets the variables that one names in its first
# command, and puts each file in place of the line that sources it.
set -Eeuo pipefail
trap 'echo "this command failed: $BASH_COMMAND" >&2' ERR
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
umask 022

STATE=/var/lib/repool
CONFIG=/etc/repool
RUN=/run/repool
TASK_AT_WORK=/run/repool-task # systemd keeps it for just as long as a task runs.
SNAPSHOTS=/var/backups/repool
DATA=/opt/claudie/data # Where workloads that were written for Claudie look.
KUBERNETES=/etc/kubernetes
MANIFESTS=$KUBERNETES/manifests
PKI=$KUBERNETES/pki
MESH=repool0
BRIDGE=repool-pods
ENCRYPTION=$PKI/encryption.json # There, the API server sees it and backups hold it.
CNI_FILE=/etc/cni/net.d/10-repool.conflist

die() {
  echo "$*" >&2
  exit 1
}

# repool's log shows these lines, and those that begin with "warning: ".
say() { echo "progress: $*"; }

have() { command -v "$1" >/dev/null; }

# Prints the file, if there is one.
kept() { [[ ! -e $1 ]] || printf %s "$(<"$1")"; }

# put FILE MODE TEXT: replaces the file in one step that survives a power cut.
put() {
  mkdir -p "${1%/*}"
  local draft=${1%/*}/.${1##*/}.new
  (umask 077 && printf '%s\n' "$3" >"$draft")
  chmod "$2" "$draft"
  sync "$draft"
  mv "$draft" "$1"
  sync "${1%/*}"
}

# differs FILE TEXT
differs() { [[ ! -e $1 || $(<"$1") != "$2" ]]; }

claimed() { [[ ! -e $STATE/claim ]] || sed -n "s/^$1 //p" "$STATE/claim"; }

require_claim() {
  [[ $(claimed id) == "$1" ]] || die "the host is no longer this machine, so it was left alone"
  [[ -e $STATE/began-to-init || -e $STATE/began-to-join || -e $STATE/set-up || -z $(kubernetes_sign) ]] ||
    die "it has a Kubernetes that repool did not set up, so it was left alone; to end the claim, delete $STATE"
}

# wait_for SECONDS WHAT COMMAND...
wait_for() {
  local end=$((SECONDS + $1)) what=$2 output
  shift 2
  until output=$("$@" 2>&1); do
    ((SECONDS < end)) || die "gave up waiting for $what${output:+: $output}"
    sleep "${PAUSE:-0.2}"
  done
}

# Prints the first sign that some Kubernetes has been set up here.
kubernetes_sign() {
  local sign
  for sign in "$KUBERNETES"/{kubelet,bootstrap-kubelet,admin}.conf "$MANIFESTS"/* "$PKI"/ca.{crt,key} \
    /var/lib/etcd/member /var/lib/kubelet/{kubeconfig,pki/kubelet-client-current.pem} \
    /var/lib/rancher/{k3s,rke2}/{agent,server} /var/lib/k0s /var/snap/{microk8s,k8s}/current; do
    if [[ -e $sign ]]; then
      echo "$sign"
      return
    fi
  done
}
