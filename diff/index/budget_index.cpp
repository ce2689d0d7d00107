#include "diff/index/budget_index.hpp"

namespace repool::diff {

BudgetIndex::BudgetIndex(const std::vector<Budget>& budgets) : budgets_(budgets) {
  for (std::size_t number = 0; number < budgets_.size(); ++number) {
    const auto& budget = budgets_[number];
    if (budget.selector) selectors_.add(budget.ns, *budget.selector, number);
  }
}

std::vector<const Budget*> BudgetIndex::budgets_of(const Pod& pod) const {
  std::vector<std::size_t> candidates;
  selectors_.collect(pod.ns, pod.labels, candidates);
  sort_numbers(candidates);
  std::vector<const Budget*> found;
  for (const auto number : candidates) {
    if (covers(budgets_[number], pod)) found.push_back(&budgets_[number]);
  }
  return found;
}

}  // namespace repool::diff
