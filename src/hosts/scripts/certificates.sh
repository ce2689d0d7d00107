# shellcheck shell=bash
source common.sh

# The control plane's certificates but for the authorities', as lines of PEM in Base64.
leaf_certificates() {
  cat "$PKI"/{apiserver{,-kubelet-client,-etcd-client},front-proxy-client}.crt \
    "$PKI"/etcd/{server,peer,healthcheck-client}.crt 2>/dev/null | base64 -w0 || true
  echo
  sed -n 's/^ *client-certificate-data: //p' "$KUBERNETES"/{admin,controller-manager,scheduler}.conf \
    2>/dev/null || true
}
