#include "diff/index/selector_index.hpp"

#include <algorithm>

namespace repool::diff {

void SelectorIndex::add(std::string_view ns, const Selector& selector, std::size_t number) {
  auto& bucket = by_namespace_[ns];
  // Under the label that has the fewest so far, since many workloads share some of theirs.
  const auto filed_under = [&](const LabelRequirement& one) {
    return bucket.by_label[{one.key, one.values[0]}].size();
  };
  const LabelRequirement* rarest = nullptr;
  for (const auto& one : selector) {
    if (one.op != LabelRequirement::Operator::In || one.values.empty()) continue;
    if (rarest == nullptr || filed_under(one) < filed_under(*rarest)) rarest = &one;
  }
  if (rarest == nullptr) return bucket.others.push_back(number);
  for (const auto& value : rarest->values) bucket.by_label[{rarest->key, value}].push_back(number);
}

void SelectorIndex::collect(std::string_view ns, const StringMap& labels,
                            std::vector<std::size_t>& numbers) const {
  const auto bucket = by_namespace_.find(ns);
  if (bucket == by_namespace_.end()) return;
  const auto& [by_label, others] = bucket->second;
  numbers.insert(numbers.end(), others.begin(), others.end());
  for (const auto& [key, value] : labels) {
    const auto filed = by_label.find({key, value});
    if (filed != by_label.end()) numbers.insert(numbers.end(), filed->second.begin(), filed->second.end());
  }
}

void sort_numbers(std::vector<std::size_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

}  // namespace repool::diff
