// Why a cluster may not be restored. Each reason is a sentence with its way out. It does no I/O.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hosts/inventory/classify.hpp"
#include "hosts/kubeadm/archive.hpp"

namespace repool::hosts {

// What shows that a control host which repool cannot use is still on.
struct SignsOfLife {
  std::vector<std::string> showing_host_key;  // Nodes' names.
  StringMap reached_by;                       // By mesh address: a node that can connect to it.
};

// A reason for each control host that is not known to be lost. `target` is the node to restore on.
std::vector<std::string> live_control_hosts(const HostContext& context,
                                            const std::vector<ClaimedHost>& members, const SignsOfLife& signs,
                                            const std::string& target, const Archive& archive);

// Nothing if the archive is this cluster's. `taken_on` is a node that the user knows to have been one of its
// own.
std::optional<std::string> foreign_archive(const HostContext& context,
                                           const std::vector<ClaimedHost>& members, const Archive& archive,
                                           const std::string& taken_on);

}  // namespace repool::hosts
