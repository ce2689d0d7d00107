// The three-way merge of two commits.
#pragma once

#include <string>
#include <vector>

#include "git/store.hpp"

namespace repool::git {

struct MergedTree {
  git_oid tree{};  // Only if there is no conflict. It can be read only through the same Store.
  std::vector<std::string> conflicts;
};

// As Repository::read_merged. Afterwards `store` writes to memory alone.
MergedTree merge_in_memory(const Store& store, const std::string& head, const std::string& base);

}  // namespace repool::git
