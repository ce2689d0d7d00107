// What building a node reads and writes in the cluster's API.
#pragma once

#include <stop_token>
#include <string>

#include "kube/client/client.hpp"
#include "model/node_metadata.hpp"
#include "model/version.hpp"

namespace repool::hosts {

class BootstrapApi {
 public:
  BootstrapApi(kube::Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) {}

  // False, with nothing changed, if there is one of that name. `pod_range` may be empty.
  bool create_node(const std::string& name, const NodeMetadata& metadata, const std::string& pod_range);
  // A kubelet sets neither on a Node that exists. An ID that the Node has stays, since it cannot change.
  void describe_instance(const std::string& name, const std::string& provider_id, const std::string& type);
  // For a Node whose kubelet is known to be gone: kubeadm joins under no name that is Ready.
  void mark_not_ready(const std::string& name);

  // A bootstrap token, which expires by itself if it is not revoked.
  std::string create_token(const std::string& node);
  void revoke_token(const std::string& token);

  // The digest of the settings that kubeadm's ConfigMaps hold, and the version that they name.
  std::string published_settings();
  Version published_version();
  bool publishes_encryption();

 private:
  std::string cluster_configuration();

  kube::Client& client_;
  std::stop_token stop_;
};

}  // namespace repool::hosts
