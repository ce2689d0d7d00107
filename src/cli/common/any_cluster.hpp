// What the commands share that need only a kubeconfig.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/options.hpp"

namespace repool::cli {

// That of --policy, or else the defaults. Nothing if it is not valid; that has then been printed.
std::optional<Policy> policy_of(const Options& options);

// Each once, and without the "node/" of `kubectl get nodes -o name`.
std::vector<std::string> node_names(const Options& options);

}  // namespace repool::cli
