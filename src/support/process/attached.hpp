// A program that takes over our terminal.
#pragma once

#include <string>
#include <vector>

namespace repool {

// Runs it in our session, with our stdin, stdout and stderr. Returns its exit code (128 + N after signal N).
int run_attached(std::vector<std::string> arguments);

}  // namespace repool
