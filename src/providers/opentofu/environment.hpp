// What `tofu`, and so every module and provider, may see of our environment.
#pragma once

#include <string>
#include <string_view>

#include "model/node_metadata.hpp"
#include "support/process/process.hpp"

namespace repool::opentofu {

// Unsets all but what it takes to reach the backend, a registry or a module's source: any other variable may
// be a secret of a manifest's. The secrets among those that stay are hidden from the log.
decltype(Command::environment) tofu_environment(std::string_view backend_type);

// As the value of a TF_VAR_ variable.
std::string hcl_map(const StringMap& values);

}  // namespace repool::opentofu
