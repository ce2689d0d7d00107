#include "diff/steps/order.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "diff/state/node_markers.hpp"

namespace repool::diff {
namespace {

enum class Stage { Update, Create, Drain, Retire, DestroyControl };

Stage stage_of(const Step& step) {
  if (step.action() == Action::UpdateNode) return Stage::Update;
  if (step.action() == Action::CreateNode) return Stage::Create;
  if (step.action() == Action::UpgradeNode || removal_of(step) == Removal::Drain) return Stage::Drain;
  return removal_of(step) == Removal::Destroy && step.node.role == Role::Control ? Stage::DestroyControl
                                                                                 : Stage::Retire;
}

// Drains that are under way keep their turn, then those that were paused.
int seniority(const NodeState* state) {
  if (state == nullptr || state->node == nullptr) return 2;
  return drain_started(*state->node) ? 0 : removal_has_begun(*state->node) ? 1 : 2;
}

using Place = std::tuple<RolloutPhase, Stage, int, PoolKey, int, bool>;

Place place_of(const Inventory& inventory, const RolloutPhases& phases, const Step& step) {
  const bool from_the_top = step.action() == Action::RemoveNode || step.action() == Action::UpgradeNode;
  return {phases.of(step),
          stage_of(step),
          from_the_top ? seniority(inventory.find(step.node.name)) : 0,
          pool_key(step.node),
          from_the_top ? -step.node.ordinal : step.node.ordinal,
          false};
}

}  // namespace

void order_steps(const Inventory& inventory, const RolloutPhases& phases, std::vector<Step>& steps) {
  std::map<const NodeState*, const Step*> leaving_hosts;
  for (const auto& step : steps) {
    const NodeState* holder = inventory.holder_of_host(step.node.spec_hash);
    if (holder != nullptr && holder->identity == step.node) leaving_hosts.emplace(holder, &step);
  }
  std::vector<Place> places;
  places.reserve(steps.size());
  for (const auto& step : steps) {
    // A static host joins its new pool straight after it has left the old one.
    const NodeState* holder =
        step.action() == Action::CreateNode ? inventory.holder_of_host(step.node.spec_hash) : nullptr;
    const auto& anchor = holder == nullptr ? step : *leaving_hosts.at(holder);
    places.push_back(place_of(inventory, phases, anchor));
    std::get<bool>(places.back()) = holder != nullptr;
  }
  std::vector<std::size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) -> const Place& { return places[index]; });
  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  for (const auto index : order) ordered.push_back(std::move(steps[index]));
  steps = std::move(ordered);
}

MachineCounts count_machines(const Inventory& inventory, const std::vector<Step>& steps) {
  std::unordered_set<std::string_view> existing;
  for (const auto& state : inventory.node_states) {
    if (state.machine != nullptr) existing.insert(state.identity.name);
  }
  const auto size = [&] { return static_cast<int>(existing.size()); };
  MachineCounts counts{size(), size(), size()};
  for (const auto& step : steps) {
    if (step.action() == Action::CreateNode) existing.insert(step.node.name);
    if (step.action() == Action::RemoveNode) existing.erase(step.node.name);
    counts.peak = std::max(counts.peak, size());
  }
  counts.after = size();
  return counts;
}

}  // namespace repool::diff
