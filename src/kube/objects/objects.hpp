// API objects, cut down to the model's values. A missing or null field reads as Kubernetes' default.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "model/node.hpp"
#include "model/workload.hpp"

namespace repool::kube {

Node node_from(const nlohmann::json& object);
// Its controller.
std::optional<Owner> owner_from(const nlohmann::json& object);
// Why the server has refused a pod, without that pod's name, which changes with each try.
std::string cause_of_refusal(const std::string& message);

Taint taint_from(const nlohmann::json& object);
Pod pod_from(const nlohmann::json& object);
Budget budget_from(const nlohmann::json& object);
// The kind is given, since the items of a list don't state theirs.
Controller controller_from(const std::string& kind, const nlohmann::json& object);

// All that `pod_from` and `controller_from` read, as outlines; see partial_parse.hpp.
const nlohmann::json& pod_outline();
const nlohmann::json& controller_outline(std::string_view kind);

}  // namespace repool::kube
