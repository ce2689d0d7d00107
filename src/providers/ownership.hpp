// The labels that make a server, or anything else at a provider, ours. They are set in the call that creates
// it. Keys and values fit Kubernetes' rules for labels, which Hetzner shares.
#pragma once

#include <optional>
#include <string>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"

namespace repool::providers {

// On a server and its disk: which repository's cluster it is of.
inline constexpr const char* owner_label = "repool.dev/repository";

// For what a cluster's machines share, such as a firewall.
StringMap cluster_labels(const std::string& cluster);
// Those, and the identity's. For a server and its disk.
StringMap machine_labels(const MachineIdentity& identity);

// Whether the labels name exactly this cluster.
bool belongs_to(const std::string& cluster, const StringMap& labels);
// Nothing unless the labels are whole, name exactly this cluster, and were made for a machine of this name: a
// copy that somebody made, labels and all, is not ours.
std::optional<MachineIdentity> identity_in(const std::string& cluster, const std::string& name,
                                           const StringMap& labels);

}  // namespace repool::providers
