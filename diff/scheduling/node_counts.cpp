#include "diff/scheduling/node_counts.hpp"

#include <algorithm>

namespace repool::diff {

void SiteCounts::add(std::size_t site, int change) {
  auto entry = std::ranges::lower_bound(entries_, site, {}, &Entry::site);
  if (entry == entries_.end() || entry->site != site) entry = entries_.insert(entry, {site});
  entry->count += change;
  if (entry->count == 0) entries_.erase(entry);
}

bool SiteCounts::has_any_in(SiteSpan span) const {
  const auto first = std::ranges::lower_bound(entries_, span.begin, {}, &Entry::site);
  return first != entries_.end() && first->site < span.end;
}

bool SiteCounts::has_all_in(SiteSpan span) const {
  const auto length = static_cast<std::ptrdiff_t>(span.end - span.begin);
  if (std::ssize(entries_) < length) return false;
  const auto first = std::ranges::lower_bound(entries_, span.begin, {}, &Entry::site);
  return entries_.end() - first >= length && first[length - 1].site < span.end;
}

}  // namespace repool::diff
