// Shows what is wrong with a manifest.
#pragma once

#include <vector>

#include "cli/common/options.hpp"
#include "manifest/validation/diagnostic.hpp"

namespace repool::cli {

// On stderr.
void print_diagnostics(const std::vector<manifest::Diagnostic>& diagnostics);
// On stdout, if JSON is asked for.
void print_verdict(const Options& options, const std::vector<manifest::Diagnostic>& diagnostics);

}  // namespace repool::cli
