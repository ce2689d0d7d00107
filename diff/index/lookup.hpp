// Looking a name up in an index of pointers.
#pragma once

#include <string_view>

namespace repool::diff {

template <typename Index>
typename Index::mapped_type entry_or_null(const Index& index, std::string_view name) {
  const auto entry = index.find(name);
  return entry == index.end() ? nullptr : entry->second;
}

}  // namespace repool::diff
