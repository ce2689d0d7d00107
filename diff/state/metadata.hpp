// The labels, annotations and taints that repool keeps on a Node, among those of others.
#pragma once

#include <string>
#include <vector>

#include "model/desired.hpp"

namespace repool::diff {

// The pool's own, with repool's and Claudie's placement labels.
NodeMetadata wanted_metadata(const ClusterSpec& cluster, const Pool& pool);

// Sets `wanted`, key by key. Keys that an earlier call set and that are no longer wanted go; all others stay.
NodeMetadata with_managed(NodeMetadata current, const NodeMetadata& wanted);

// A cloud controller, a network plugin or a volume driver takes it off once it has set the node up.
bool is_startup_taint(const Taint& taint);

// As "set label tier=web" and "remove taint gpu:NoSchedule". repool's bookkeeping is left out.
std::vector<std::string> describe_changes(const NodeMetadata& before, const NodeMetadata& after);

// Whether going from `before` to `after` makes Kubernetes itself throw pods off the node.
bool adds_no_execute_taint(const NodeMetadata& before, const NodeMetadata& after);

}  // namespace repool::diff
