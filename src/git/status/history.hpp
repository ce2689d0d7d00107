// The log of the status branch, as changes to clusters' records.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "git/repository.hpp"
#include "model/history_entry.hpp"
#include "model/record.hpp"

namespace repool::git {

struct HistoryQuery {
  std::string sandbox_id;  // Empty for real clusters.
  std::string cluster;     // Empty for all.
  std::size_t limit = 0;   // 0 for none.
  // If set, it is asked once for each cluster, of the newest record that can be read.
  std::function<bool(const ClusterRecord&)> includes;
};

// Newest first; the walk ends at the limit. A commit that no run made gives an entry for each record that it
// changes, and so none if it changes no record.
std::vector<HistoryEntry> read_history(Repository& repository, const HistoryQuery& query);

}  // namespace repool::git
