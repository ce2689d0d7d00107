#!/bin/bash
# A task: puts new settings in the ConfigMaps from which kubeadm configures every node.
: "${machine?}" "${kubeadm_config?}" "${settings?}" "${has_kube_proxy?}"
source control_plane.sh

require_claim "$machine"
file=$TASK_AT_WORK/kubeadm.yaml
put "$file" 600 "$kubeadm_config"
kubeadm config validate --config "$file"
# Should it stop halfway, even the former settings have to be published again.
note_published changing
kubeadm init phase upload-config all --config "$file"
if [[ -n $has_kube_proxy ]]; then
  kubeadm init phase addon kube-proxy --config "$file"
  # Its pods are replaced, one at a time, if their configuration is not the one that they started with.
  digest=$(admin -n kube-system get configmap kube-proxy -o 'jsonpath={.data}' | sha256sum | cut -c1-16)
  admin -n kube-system patch daemonset kube-proxy \
    --patch "{\"spec\": {\"template\": {\"metadata\": {\"annotations\": {\"repool.dev/configuration\": \"$digest\"}}}}}"
fi
note_published "$settings"
