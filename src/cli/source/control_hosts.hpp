// For the commands that need one of a real cluster's control hosts, and no plan.
#pragma once

#include <functional>
#include <string>

#include "cli/common/options.hpp"
#include "machines/real_cluster.hpp"

namespace repool::cli {

using ControlHostsUse = std::function<void(hosts::Options, const apply::ClusterContext&)>;

// They come from the status, or else from the manifest. Throws for a cluster that is in neither.
void with_control_hosts(const Options& options, const std::string& name, const ControlHostsUse& use);

}  // namespace repool::cli
