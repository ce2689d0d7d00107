# shellcheck shell=bash
source common.sh

# admin ARGUMENT...: kubectl, through this node's proxy.
admin() { kubectl --kubeconfig "$KUBERNETES/admin.conf" --cache-dir "$RUN/kubectl" --request-timeout 15s "$@"; }

own_api_server() { echo "https://$(claimed mesh-address):6443"; }

own_api_server_is_ready() { admin --server "$(own_api_server)" get --raw /readyz; }

await_own_api_server() { PAUSE=0.5 wait_for 300 "the API server to be ready" own_api_server_is_ready; }

# point_kubelet_at URL
point_kubelet_at() {
  if grep -qxF "    server: $1" "$KUBERNETES/kubelet.conf"; then return; fi
  put "$KUBERNETES/kubelet.conf" 600 "$(sed "s|^    server: .*|    server: $1|" "$KUBERNETES/kubelet.conf")"
  systemctl restart kubelet.service
}

# note_published DIGEST: of the settings that the cluster's ConfigMaps now hold.
note_published() {
  admin -n kube-system create configmap repool-settings --from-literal "digest=$1" --dry-run=client -o json |
    admin apply --server-side --force-conflicts --validate=false -f -
}
