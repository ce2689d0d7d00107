// The policy's state backend, as OpenTofu is given it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/cloud.hpp"

namespace repool::opentofu {

// The content of a .tf.json file. Throws if the backend has no workspaces, or would lose the state.
std::string backend_file(const CloudProvider& provider);

// How the names of the environment variables that this backend reads begin.
std::vector<std::string> backend_variables(std::string_view type);

}  // namespace repool::opentofu
