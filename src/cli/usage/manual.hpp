// The man page.
#pragma once

#include "cli/usage/usage.hpp"

namespace repool::usage {

// repool(1), in roff. `date` is written as 2026-01-31.
std::string manual_page(const Command& program, const std::string& version, const std::string& date);

}  // namespace repool::usage
