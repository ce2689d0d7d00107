// The key with which the API servers encrypt Secrets. It is made on a control host, and stays on those.
#pragma once

#include "hosts/connection/host_set.hpp"

namespace repool::hosts {

// Gives every control host that answers the cluster's key, or a new one, to read with.
void share_encryption_key(HostSet& host_set);
// As Kubeadm::encrypt_secrets.
void encrypt_secrets(HostSet& host_set);

}  // namespace repool::hosts
