// How many of something each site has. It can tell whether all of a span have some, without trying each.
#pragma once

#include <vector>

#include "diff/scheduling/node_index.hpp"

namespace repool::diff {

class SiteCounts {
 public:
  void add(std::size_t site, int change);

  bool has(std::size_t site) const { return has_any_in({site, site + 1}); }
  bool has_any_in(SiteSpan span) const;
  bool has_all_in(SiteSpan span) const;

 private:
  struct Entry {
    std::size_t site = 0;
    int count = 0;  // Never 0.
  };

  std::vector<Entry> entries_;  // By site.
};

}  // namespace repool::diff
