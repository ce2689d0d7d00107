#include "diff/steps/cost.hpp"

#include <algorithm>
#include <set>

#include "model/identity.hpp"

namespace repool::diff {
namespace {

class CostSum {
 public:
  explicit CostSum(const CloudSurvey& survey) : survey_(survey) {}

  void add(const MachineIdentity& machine) {
    if (is_on_static_host(machine) || prices_.contains(machine.name)) return;
    const auto offer = survey_.offers.find(machine.spec_hash);
    const auto price = offer == survey_.offers.end() ? std::nullopt : offer->second.price;
    if (price && total.currency.empty()) total.currency = price->currency;
    if (!price || price->currency != total.currency) {
      unpriced_pools.insert(machine.pool);
      return;
    }
    prices_[machine.name] = *price;
    total.hourly += price->hourly;
    total.monthly += price->monthly;
  }

  void remove(const MachineIdentity& machine) {
    const auto entry = prices_.extract(machine.name);
    if (entry.empty()) return;
    total.hourly -= entry.mapped().hourly;
    total.monthly -= entry.mapped().monthly;
  }

  Price total;
  std::set<std::string> unpriced_pools;

 private:
  const CloudSurvey& survey_;
  std::map<std::string_view, Price> prices_;  // By machine name.
};

}  // namespace

std::optional<Cost> cost_of(const Inventory& inventory, const std::vector<Step>& steps) {
  const auto& survey = inventory.input.observation.cloud;
  if (survey.offers.empty()) return std::nullopt;
  CostSum sum(survey);
  for (const auto& state : inventory.node_states) {
    if (state.machine != nullptr) sum.add(state.identity);
  }
  Cost cost{.monthly_before = sum.total.monthly, .hourly_at_peak = sum.total.hourly};
  for (const auto& step : steps) {
    if (step.action() == Action::CreateNode) sum.add(step.node);
    if (step.action() == Action::RemoveNode) sum.remove(step.node);
    cost.hourly_at_peak = std::max(cost.hourly_at_peak, sum.total.hourly);
  }
  if (sum.total.currency.empty()) return std::nullopt;
  cost.currency = sum.total.currency;
  cost.monthly_after = sum.total.monthly;
  cost.unpriced_pools.assign(sum.unpriced_pools.begin(), sum.unpriced_pools.end());
  return cost;
}

}  // namespace repool::diff
