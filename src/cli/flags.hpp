// Reads the command line.
#pragma once

#include "cli/commands.hpp"

namespace repool::cli {

// Returns the command to run, or null if it has printed help or the version instead. Throws on wrong usage.
Command parse_flags(int argc, const char* const* argv, Options& options);

}  // namespace repool::cli
