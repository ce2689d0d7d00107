// What kubeadm and the scripts around it are told, from the settings. It does no I/O.
#pragma once

#include <string>
#include <vector>

#include "model/node_metadata.hpp"
#include "model/settings.hpp"
#include "model/version.hpp"

namespace repool::hosts {

struct NodeSetup {
  std::string cluster;
  std::string network;
  Settings settings;
  Version version;
  std::string name;
  Role role = Role::Compute;
  std::string mesh_address;
  std::vector<std::string> own_names;  // The host's, outside the mesh.
  bool encrypts_secrets = false;       // With repool's key.
};

// Each is the text of a file for --config: JSON documents, with the settings' patches applied. What repool
// depends on is added after those, since a merge patch replaces a list whole.
std::string init_config(const NodeSetup& node);
std::string join_config(const NodeSetup& node);
std::string upgrade_config(const NodeSetup& node);
// For issuing this node's API server certificate, in a folder of its own.
std::string certificate_config(const NodeSetup& node);

// A kubeconfig for one server. `user` has the fields of its user, such as "token".
std::string kubeconfig_text(const std::string& name, const std::string& server, const std::string& authority,
                            const StringMap& user, const std::string& user_name = "admin");

// The values for system.sh, and for node.sh but for `machine` and `kubeadm_config`.
StringMap system_values(const NodeSetup& node);
StringMap node_values(const NodeSetup& node);

// The policy's extraArgs of the control plane, as lines of "COMPONENT --NAME=VALUE".
std::string component_arguments(const NodeSetup& node);

bool has_kube_proxy(const NodeSetup& node);

}  // namespace repool::hosts
