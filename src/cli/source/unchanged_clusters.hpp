// The clusters that a commit leaves as they were applied. They are kept in repair even if it is refused.
#pragma once

#include <map>
#include <string>

#include "apply/dispatch/revision.hpp"
#include "cli/source/source.hpp"

namespace repool::cli {

std::map<std::string, apply::Unchanged> find_unchanged(git::Repository& repository, const Checkout& checkout);

}  // namespace repool::cli
