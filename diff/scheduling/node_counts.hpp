// How many of something each candidate has. It can tell whether all of a span have some, without trying each.
#pragma once

#include <vector>

#include "diff/scheduling/candidate_index.hpp"

namespace repool::diff {

class NodeCounts {
 public:
  void add(std::size_t candidate, int change);

  bool has(std::size_t candidate) const { return has_any_in({candidate, candidate + 1}); }
  bool has_any_in(NodeRange span) const;
  bool has_all_in(NodeRange span) const;

 private:
  struct Entry {
    std::size_t candidate = 0;
    int count = 0;  // Never 0.
  };

  std::vector<Entry> entries_;  // By candidate.
};

}  // namespace repool::diff
