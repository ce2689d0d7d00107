#include "diff/steps/addons.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::diff {
namespace {

class AddonPlanner {
 public:
  AddonPlanner(const Inventory& inventory, ClusterPlan& plan)
      : inventory_(inventory), plan_(plan), seen_(inventory.input.observation.addons) {}

  void plan() {
    std::set<std::string_view> wanted;
    for (const auto& addon : inventory_.spec->addons) {
      if (addon.is_built_in() && !installs_agent()) continue;
      wanted.insert(addon.name);
      consider(addon);
    }
    for (const auto& [name, state] : seen_.states) {
      if (!wanted.contains(name)) plan_.cluster_steps.push_back(removal(name));
    }
  }

 private:
  // The sandbox runs no container, so its agent would be Ready and enforce nothing.
  bool installs_agent() const {
    return inventory_.input.target != Target::Sandbox && seen_.agent != Agent::Foreign;
  }

  void consider(const Addon& addon) {
    const auto state = seen_.state_of(addon.name);
    const bool takes_over = seen_.taken_over.contains(addon.name);
    const bool is_new = state.digest.empty() && !takes_over;
    const bool was_deleted = addon.is_built_in() && seen_.agent == Agent::Absent;
    if (state.digest == addon.digest && !state.unfinished && !was_deleted) return;

    const auto* why = takes_over                     ? "takes over its Helm release, whose values are reset"
                      : is_new                       ? "new"
                      : state.digest != addon.digest ? "changed"
                      : state.unfinished             ? "left unfinished"
                                                     : "deleted";
    const bool is_needed_by_nodes = addon.before_nodes && !all_nodes_are_ready();
    ClusterStep step{
        .change = ApplyAddon{addon, !addon.is_built_in() && !is_needed_by_nodes, state.digest},
        .name = addon.name,
        .reason = fmt::format("{}: {}", why, addon.summary),
        // What is half applied, or what no node works without, cannot wait for days.
        .needs_window = !is_new && !state.unfinished && !(addon.before_nodes && no_node_is_ready())};
    if (was_deleted) {
      step.needs_window = seen_.has_network_policies;
      step.reason += seen_.has_network_policies
                         ? "; the cluster's NetworkPolicies, which have no effect now, will be enforced"
                         : ", which enforces NetworkPolicies";
    }
    step.hold = hold_of(step, addon);
    if (state.failure && state.failure->digest == addon.digest)
      plan_.waits.push_back({.reason = wait_reasons::change_failed, .message = state.failure->message});
    if (!addon.is_built_in() && earlier_.empty()) earlier_ = addon.name;
    plan_.cluster_steps.push_back(std::move(step));
  }

  std::optional<Wait> hold_of(const ClusterStep& step, const Addon& addon) const {
    if (plan_.creates_only) return queued_until(step, "the commit is accepted");
    if (!inventory_.input.observation.has_api) return queued_until(step, "the control plane is up");
    if (!earlier_.empty()) return queued_until(step, fmt::format("add-on {} is applied", earlier_));
    // Its pods could not all become Ready, and it would be undone for a fault that is not its own.
    if (!addon.before_nodes && !all_nodes_are_ready()) return queued_until(step, "the nodes are Ready");
    return std::nullopt;
  }

  // Nodes whose creation is queued do not count: they may wait for a drain that needs the add-on.
  bool all_nodes_are_ready() const {
    const auto is_joining = [](const Step& step) {
      return step.action() == Action::CreateNode && (!step.hold || step.hold->reason != wait_reasons::queued);
    };
    const auto is_down = [](const NodeState& state) {
      return state.wanted_by != nullptr && state.joined && (!state.ready() || state.busy());
    };
    return !no_node_is_ready() && std::ranges::none_of(plan_.steps, is_joining) &&
           std::ranges::none_of(inventory_.node_states, is_down);
  }

  bool no_node_is_ready() const { return std::ranges::none_of(inventory_.node_states, &NodeState::ready); }

  ClusterStep removal(const std::string& name) const {
    const bool deletes = name == network_policy_addon && seen_.agent != Agent::Foreign;
    ClusterStep step{.change = RemoveAddon{deletes},
                     .name = name,
                     .reason = deletes ? "the agent is deleted, and NetworkPolicies will have no effect"
                                       : "repool stops managing it; its objects stay in the cluster"};
    if (plan_.creates_only) step.hold = queued_until(step, "the commit is accepted");
    return step;
  }

  const Inventory& inventory_;
  ClusterPlan& plan_;
  const AddonSurvey& seen_;
  std::string earlier_;  // The first of the policy's add-ons that has a step.
};

}  // namespace

void add_addon_steps(const Inventory& inventory, ClusterPlan& plan) {
  if (inventory.spec != nullptr) AddonPlanner(inventory, plan).plan();
}

}  // namespace repool::diff
