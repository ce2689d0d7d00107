// Finds the PodDisruptionBudgets that cover a pod.
#pragma once

#include <vector>

#include "diff/index/selector_index.hpp"
#include "model/workload.hpp"

namespace repool::diff {

// It refers to the budgets.
class BudgetIndex {
 public:
  explicit BudgetIndex(const std::vector<Budget>& budgets);
  std::vector<const Budget*> budgets_of(const Pod& pod) const;

 private:
  const std::vector<Budget>& budgets_;
  SelectorIndex selectors_;
};

}  // namespace repool::diff
