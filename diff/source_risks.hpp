// The risks of a commit as a whole, and of what could not be read or asked for its plan.
#pragma once

#include <string>

#include "model/risk.hpp"

namespace repool::diff {

Risk invalid_manifest(const std::string& place, const std::string& error);
Risk invalid_base();
Risk untrusted_commit(const std::string& commit, const std::string& problem);
Risk refused_by_other_cluster(const std::string& cluster);
// `url` is empty if that of the clone's remote cannot be shown.
Risk run_in_clone(const std::string& remote, const std::string& url);
Risk missing_module(std::string problem);
Risk missing_secret(std::string problem);
Risk not_observed(const std::string& cause);
Risk silent_host(const std::string& endpoint, const std::string& cause);
Risk no_control_plane_to_check();

}  // namespace repool::diff
