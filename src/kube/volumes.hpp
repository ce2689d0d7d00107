// Lists PersistentVolumes, and the volumes that are attached to a node.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <stop_token>
#include <vector>

#include "kube/client/client.hpp"
#include "model/workload.hpp"

namespace repool::kube {

// Both list again, in order of name: a machine is deleted on these answers, and a watch cannot show that it
// has missed nothing.
std::vector<PersistentVolume> list_persistent_volumes(Client& client, ListOptions options);
// `attached` is the Node's status.volumesAttached.
std::vector<AttachedVolume> list_attached_volumes(Client& client, const std::string& node,
                                                  const nlohmann::json& attached,
                                                  const std::stop_token& stop);

}  // namespace repool::kube
