#include "diff/steps/cost.hpp"

#include <algorithm>
#include <set>

#include "model/identity.hpp"

namespace repool::diff {
namespace {

class Bill {
 public:
  explicit Bill(const CloudSurvey& survey) : survey_(survey) {}

  void add(const MachineIdentity& machine) {
    if (is_host_hash(machine.spec_hash) || prices_.contains(machine.name)) return;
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
  const auto& survey = inventory.facts.observation.cloud;
  if (survey.offers.empty()) return std::nullopt;
  Bill bill(survey);
  for (const auto& member : inventory.members) {
    if (member.machine != nullptr) bill.add(member.identity);
  }
  Cost cost{.monthly_before = bill.total.monthly, .hourly_at_peak = bill.total.hourly};
  for (const auto& step : steps) {
    if (step.action == Action::CreateNode) bill.add(step.node);
    if (step.action == Action::RemoveNode) bill.remove(step.node);
    cost.hourly_at_peak = std::max(cost.hourly_at_peak, bill.total.hourly);
  }
  if (bill.total.currency.empty()) return std::nullopt;
  cost.currency = bill.total.currency;
  cost.monthly_after = bill.total.monthly;
  cost.unpriced_pools.assign(bill.unpriced_pools.begin(), bill.unpriced_pools.end());
  return cost;
}

}  // namespace repool::diff
