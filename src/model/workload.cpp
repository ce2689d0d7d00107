#include "model/workload.hpp"

#include <algorithm>

namespace repool {

bool matches(const std::vector<LabelRequirement>& selector, const StringMap& labels) {
  return std::ranges::all_of(selector, [&](const LabelRequirement& requirement) {
    const auto label = labels.find(requirement.key);
    const bool present = label != labels.end();
    const bool listed = present && std::ranges::count(requirement.values, label->second) > 0;
    switch (requirement.op) {
      case LabelRequirement::Operator::In:
        return listed;
      case LabelRequirement::Operator::NotIn:
        return !listed;
      case LabelRequirement::Operator::Exists:
        return present;
      case LabelRequirement::Operator::DoesNotExist:
        return !present;
    }
    return false;
  });
}

bool covers(const Budget& budget, const Pod& pod) {
  return budget.ns == pod.ns && budget.selector && matches(*budget.selector, pod.labels);
}

}  // namespace repool
