// What a commit's policy no longer protects a cluster from.
#pragma once

#include <string>
#include <vector>

#include "model/desired.hpp"

namespace repool::diff {

// A warning for each guard that the cluster has in `before`, and that `after` takes away or weakens.
std::vector<Risk> lifted_guards(const std::string& cluster, const Desired& before, const Desired& after);

}  // namespace repool::diff
