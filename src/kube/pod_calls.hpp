// The calls that surge a pod, and that pull its images onto another node.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "apply/ports/cluster.hpp"
#include "kube/client/client.hpp"

namespace repool::kube {

std::string pod_path(const Pod& pod);

// With a strategic merge patch. A pod that is gone is no refusal.
std::optional<apply::PodRefusal> patch_pod(Client& client, const Pod& pod, std::string patch,
                                           const std::stop_token& stop);

// As in apply::Cluster.
bool start_image_pull(Client& client, const Pod& source, const std::string& name, const std::string& node,
                      Duration limit, const std::stop_token& stop);
void delete_image_pull(Client& client, const Pod& pod, const std::stop_token& stop);

}  // namespace repool::kube
