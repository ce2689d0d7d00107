#!/bin/bash
# Reports the host's state, as lines of "NAME VALUE". It changes nothing.
source containerd_version.sh
source encryption.sh
source files.sh

report() { [[ ! -e $2 ]] || echo "$1 $(<"$2")"; }
flag() { [[ ! -e $2 ]] || echo "$1 yes"; }

# Before the rest, so that a task that ends meanwhile is not taken for one that failed.
flag busy "$TASK_AT_WORK"
flag busy "$RUN/rebooting"
boot_id=$(</proc/sys/kernel/random/boot_id)
echo "boot-id $boot_id"
echo "kubernetes $(kubernetes_sign)"
[[ -e $STATE/claim ]] || exit 0

sed 's/^/claim-/' "$STATE/claim"
report restored-from "$STATE/restored-from"
for name in began-to-{init,join} set-up upgrading withdrawn off first-boot; do flag "$name" "$STATE/$name"; done
for name in {,upgrade-}prepared settings mesh-{key,endpoint} reboot-token own-host-key failed-change backed-up; do
  report "$name" "$STATE/$name"
done
# A later line wins: the token of a reboot counts once the host has booted.
if [[ -e $STATE/reboot ]] && read -r before token <"$STATE/reboot" && [[ $before != "$boot_id" ]]; then
  echo "reboot-token $token"
fi
if [[ -e /sys/class/net/$MESH && -d /run/repool-proxy ]]; then report wiring "$STATE/wiring"; fi
# A search that hangs keeps the lock, so that later probes do not add more of them.
(flock -w 1 9 && echo "data-disk $(files_at 2 "$DATA")") 9<"$STATE/claim" || true

[[ -e $STATE/set-up ]] || exit 0
echo "containerd $(containerd_version)"
if owns_containerd; then echo 'owns-containerd yes'; fi
if grep -qsx 'serverTLSBootstrap: true' /var/lib/kubelet/config.yaml; then echo 'requests-serving-certificate yes'; fi
flag serving-certificate /var/lib/kubelet/pki/kubelet-server-current.pem
# kube-network-policies reads queue 100, which its rules can feed only on a kernel with nft_queue.
if grep -qs '^ *100 ' /proc/net/netfilter/nfnetlink_queue &&
  { [[ -e /sys/module/nft_queue ]] || grep -qs /nft_queue "/lib/modules/$(uname -r)/modules.builtin"; }; then
  echo 'enforces-policies yes'
fi
[[ ! -e $CONFIG/mesh.env ]] || sed -n 's/^declare -[^ ]* \([a-z_]*\)="\(.*\)"$/wired-\1 \2/p' "$CONFIG/mesh.env"
[[ ! -e $PKI/ca.crt ]] || echo "authority $(base64 -w0 "$PKI/ca.crt")"
[[ -e $PKI/ca.key ]] || exit 0
source certificates.sh
leaf_certificates | sed 's/^/certificate /'
# Until the control plane has restarted, it runs with the old ones.
[[ ! -e $STATE/renewing ]] || sed 's/^/certificate /' "$STATE/renewing"
for manifest in {"$MANIFESTS","$STATE/withdrawn"}/kube-apiserver.yaml; do
  [[ ! -e $manifest ]] || sed -n 's/^[ -]*image: /api-server-image /p' "$manifest"
done
[[ ! -e $MANIFESTS/etcd.yaml ]] || sed -n 's/^[ -]*image: /etcd-image /p' "$MANIFESTS/etcd.yaml"
[[ -e $ENCRYPTION ]] || exit 0
if is_encrypting; then echo 'encryption-key writes'; else echo 'encryption-key reads'; fi
if grep -qsF "=$ENCRYPTION" "$MANIFESTS/kube-apiserver.yaml"; then echo 'uses-encryption-key yes'; fi
flag secrets-encrypted "$ENCRYPTED"
