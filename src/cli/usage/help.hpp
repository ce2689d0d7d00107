// The text of --help.
#pragma once

#include "cli/usage/usage.hpp"

namespace repool::usage {

// `program` is what the user typed to get here: "repool" or "kubectl repool".
std::string help_text(const Command& command, const std::string& program);

}  // namespace repool::usage
