// The parts of API objects by which the scheduler rules nodes out.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <vector>

#include "model/scheduling.hpp"

namespace repool::kube {

// A LabelSelector. Nothing if it is null or cannot be read, which Kubernetes takes to match nothing.
std::optional<Selector> selector_from(const nlohmann::json& selector);
// A NodeSelector: the object that has `nodeSelectorTerms`. Empty if it is null. A term that cannot be read
// admits no node.
std::vector<NodeTerm> node_terms_from(const nlohmann::json& node_selector);
// A ResourceList, such as a Node's `allocatable`.
Resources resources_from(const nlohmann::json& list);
// `requests.pods` is left at 0, since every pod takes one place. A `nodeName` that its controller set reads
// as an affinity.
PodNeeds needs_from(const nlohmann::json& pod);

}  // namespace repool::kube
