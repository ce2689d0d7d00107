// The JSON merge patch that takes a Node from one state to another.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "model/node.hpp"

namespace repool::kube {

// Holds only what differs, and `before`'s resource version as a precondition. A merge patch replaces a list
// whole, so taints that stay are copied from `stored_taints`, the Node's own, with the fields that the model
// leaves out.
std::string node_patch(const Node& before, const Node& after, const nlohmann::json& stored_taints);

}  // namespace repool::kube
