// Reads the command line.
#pragma once

#include "cli/commands/commands.hpp"
#include "cli/usage/usage.hpp"

namespace repool::cli {

// Returns the command to run. Throws on wrong usage.
Command parse_flags(int argc, const char* const* argv, Options& options);

// All that `parse_flags` takes, but for what only repool itself and its build call.
usage::Command describe_commands();

}  // namespace repool::cli
