// Finds the selectors that may match a pod, without trying them all.
#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/scheduling.hpp"

namespace repool::diff {

// It refers to the text of the namespaces and the selectors.
class SelectorIndex {
 public:
  void add(std::string_view ns, const Selector& selector, std::size_t number);
  // Appends the numbers of all in this namespace that match, and of some that do not. They may repeat.
  void collect(std::string_view ns, const StringMap& labels, std::vector<std::size_t>& numbers) const;

 private:
  struct Bucket {
    // By a key and a value, of which a pod must have one to match.
    std::map<std::pair<std::string_view, std::string_view>, std::vector<std::size_t>> by_label;
    std::vector<std::size_t> others;
  };

  std::unordered_map<std::string_view, Bucket> by_namespace_;
};

// And drops the repeats.
void sort_numbers(std::vector<std::size_t>& numbers);

}  // namespace repool::diff
