#include "diff/capacity_loss.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "diff/diff.hpp"
#include "diff/scheduling/node_forecast.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

struct NodeTotals {
  std::size_t nodes = 0;
  bool is_sized = true;  // Whether the next two cover every node.
  std::int64_t cpu = 0;
  std::int64_t memory = 0;

  NodeTotals& operator+=(const NodeTotals& other) {
    nodes += other.nodes;
    is_sized = is_sized && other.is_sized;
    cpu += other.cpu;
    memory += other.memory;
    return *this;
  }
};

struct PoolChange {
  NodeTotals before;
  NodeTotals after;

  PoolChange& operator+=(const PoolChange& other) {
    before += other.before;
    after += other.after;
    return *this;
  }
};

using PoolChanges = std::map<std::string, PoolChange>;

// A control plane's capacity is its number of members.
NodeTotals one_node(Role role, const std::optional<Resources>& size) {
  if (!size || role != Role::Compute) return {.nodes = 1, .is_sized = false};
  return {.nodes = 1, .cpu = size->milli_cpu, .memory = size->memory};
}

std::map<Role, PoolChanges> pool_changes(const Inventory& inventory, const ClusterPlan& plan) {
  const NodeForecast forecast(inventory);
  std::map<Role, PoolChanges> changes;
  std::set<std::string_view> not_kept;
  for (const auto& step : plan.steps) {
    if (step.action() == Action::RemoveNode || step.action() == Action::CreateNode)
      not_kept.insert(step.node.name);
    if (step.action() == Action::CreateNode)
      changes[step.node.role][step.node.pool].after += one_node(step.node.role, forecast.allocatable(step));
  }
  for (const auto& state : inventory.node_states) {
    if (state.machine == nullptr) continue;
    const auto& identity = state.identity;
    const auto* pool = inventory.recorded_pool(identity);
    const Step like_it{CreateNode{.machine = pool == nullptr ? MachineSpec() : pool->machine}, identity};
    const bool has_reported = state.node != nullptr && state.node->allocatable;
    const auto node =
        one_node(identity.role, has_reported ? state.node->allocatable : forecast.allocatable(like_it));
    auto& change = changes[identity.role][identity.pool];
    // A node that an earlier commit has made outgoing, or a refused one has added, is no loss of this one's.
    const auto* recorded = inventory.recorded_node(identity.name);
    if (recorded == nullptr || !(recorded->outgoing || recorded->for_refused_commit)) change.before += node;
    if (!not_kept.contains(identity.name)) change.after += node;
  }
  return changes;
}

// Such as "from 6 nodes to 2". Empty unless more than half goes.
std::string loss_in(const PoolChange& change, const char* noun = "node") {
  const auto& [before, after] = change;
  auto by_count = after.nodes * 2 < before.nodes
                      ? fmt::format("from {} to {}", counted(before.nodes, noun), after.nodes)
                      : "";
  if (!before.is_sized || !after.is_sized) return by_count;
  const bool loses_cpu = after.cpu * 2 < before.cpu;
  if (!loses_cpu && after.memory * 2 >= before.memory) return "";
  if (!by_count.empty()) return by_count;
  return loses_cpu ? fmt::format("from {} CPUs to {}", (before.cpu + 500) / 1000, (after.cpu + 500) / 1000)
                   : fmt::format("from {} GiB of memory to {}", before.memory >> 30, after.memory >> 30);
}

void add_loss(const std::string& subject, const std::string& loss, std::vector<Risk>& risks) {
  if (loss.empty()) return;
  risks.push_back({risk_name("CapacityLoss"), Severity::Warning,
                   fmt::format("{} loses more than half of its capacity: {}.", subject, loss)});
}

void add_pool_losses(const PoolChanges& pools, std::vector<Risk>& risks) {
  PoolChange replacement;
  std::vector<std::string> going;
  std::vector<std::string> coming;
  for (const auto& [name, change] : pools) {
    if ((change.before.nodes == 0) == (change.after.nodes == 0)) continue;
    (change.after.nodes == 0 ? going : coming).push_back(name);
    replacement += change;
  }
  for (const auto& [name, change] : pools) {
    if (change.after.nodes > 0 || coming.empty()) add_loss("pool " + name, loss_in(change), risks);
  }
  if (coming.empty()) return;
  add_loss(fmt::format("pool {} (replaced by {})", join(going, " with "), join(coming, " and ")),
           loss_in(replacement), risks);
}

std::vector<Risk> capacity_losses(const Inventory& inventory, const ClusterPlan& plan) {
  auto changes = pool_changes(inventory, plan);
  PoolChange compute;
  for (const auto& [name, change] : changes[Role::Compute]) compute += change;
  auto all = compute;
  for (const auto& [name, change] : changes[Role::Control]) all += change;
  // Pods run on the control nodes only if there is no other.
  const bool by_compute = compute.before.nodes > 0 && all.after.nodes > 0;
  std::vector<Risk> risks;
  add_loss("cluster " + plan.name, by_compute ? loss_in(compute, "compute node") : loss_in(all), risks);
  if (all.after.nodes == 0) return risks;
  for (const auto& [role, pools] : changes) add_pool_losses(pools, risks);
  return risks;
}

}  // namespace

void add_capacity_losses(Plan& plan, const Desired& desired, const Recorded& recorded,
                         const Observed& observed) {
  for (auto& cluster : plan.clusters) {
    if (count_steps(cluster, Action::RemoveNode) == 0) continue;
    ClusterObservation assumed;
    const auto losses =
        capacity_losses(Inventory(input_of(cluster.name, desired, recorded, observed, assumed)), cluster);
    cluster.risks.insert(cluster.risks.begin(), losses.begin(), losses.end());
  }
}

}  // namespace repool::diff
