#include "diff/scheduling/node_counts.hpp"

#include <algorithm>

namespace repool::diff {

void NodeCounts::add(std::size_t candidate, int change) {
  auto entry = std::ranges::lower_bound(entries_, candidate, {}, &Entry::candidate);
  if (entry == entries_.end() || entry->candidate != candidate) entry = entries_.insert(entry, {candidate});
  entry->count += change;
  if (entry->count == 0) entries_.erase(entry);
}

bool NodeCounts::has_any_in(NodeRange span) const {
  const auto first = std::ranges::lower_bound(entries_, span.begin, {}, &Entry::candidate);
  return first != entries_.end() && first->candidate < span.end;
}

bool NodeCounts::has_all_in(NodeRange span) const {
  const auto length = static_cast<std::ptrdiff_t>(span.end - span.begin);
  if (std::ssize(entries_) < length) return false;
  const auto first = std::ranges::lower_bound(entries_, span.begin, {}, &Entry::candidate);
  return entries_.end() - first >= length && first[length - 1].candidate < span.end;
}

}  // namespace repool::diff
