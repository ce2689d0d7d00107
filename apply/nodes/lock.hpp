// Sets and lifts locks, on any cluster.
//
// Both functions read every node first, and throw with nothing changed if one is not there. From then on a
// node that fails keeps no other from its change.
#pragma once

#include <string>
#include <vector>

#include "apply/ports/cluster.hpp"
#include "model/lock_change.hpp"

namespace repool::apply {

// A node that is locked for this very reason keeps its note. Any other note is replaced.
std::vector<LockChange> lock_nodes(Cluster& api, const std::vector<std::string>& names, const LockNote& note);
std::vector<LockChange> unlock_nodes(Cluster& api, const std::vector<std::string>& names);

}  // namespace repool::apply
