// The attached volumes that keep a node from being done with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/ports/cluster.hpp"
#include "model/wait.hpp"

namespace repool::apply {

// Asks the server. `pods` are those on the node; the volumes of the ones that stay do not count.
std::optional<Wait> attachment_wait(Cluster& api, const std::string& node, const std::vector<Pod>& pods,
                                    bool all_pods_stay);

}  // namespace repool::apply
