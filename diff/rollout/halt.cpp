#include "diff/rollout/halt.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/data/volume_nodes.hpp"
#include "diff/guards/queued.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/workloads/node_affinity.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// By its labels and taints, once it is open again. Whether it has room shows only when the pod gets there.
bool could_run_on(const Pod& pod, const Node& node) {
  const auto keeps_it_out = [&](const Taint& taint) {
    return taint.effect != "PreferNoSchedule" && taint.key != cordon_taint().key &&
           !tolerates(pod.needs.tolerations, taint);
  };
  return admits(affinity_of(pod.needs.node_selector, pod.needs.node_affinity), node.name,
                node.metadata.labels) &&
         std::ranges::none_of(node.metadata.taints, keeps_it_out);
}

// A drain takes all of a node's pods, so a node keeps them all if one could run nowhere else.
std::set<std::string> returning_nodes(const Inventory& inventory, const RolloutRecord& rollout) {
  std::set<std::string> returning;
  const auto& contents = inventory.input.observation.contents;
  if (!contents) return returning;
  std::vector<const Node*> others;
  for (const auto& state : inventory.node_states) {
    if (!state.ready()) continue;
    if (!rollout.new_nodes.contains(state.identity.name)) {
      others.push_back(state.node);
    } else if (!state.locked() && !has_local_volume(inventory, *state.node)) {
      returning.insert(state.identity.name);
    }
  }
  for (const auto& pod : contents->workloads.pods) {
    if (stays_on_node(pod) || !returning.contains(pod.node)) continue;
    if (std::ranges::none_of(others, [&](const Node* node) { return could_run_on(pod, *node); }))
      returning.erase(pod.node);
  }
  return returning;
}

// Such a step would take the marks off, as from a node that is wanted again.
void hold_updates_of_new_nodes(const Inventory& inventory, ClusterPlan& plan) {
  const auto would_unmark = [&](const Step& step) {
    return step.action() == Action::UpdateNode && restart_of(step) == Restart::None &&
           plan.rollout.record->new_nodes.contains(step.node.name) &&
           is_marked_outgoing(*inventory.find(step.node.name)->node);
  };
  std::erase_if(plan.steps,
                [&](const Step& step) { return would_unmark(step) && !host_tasks_of(step).any(); });
  for (auto& step : plan.steps) {
    if (would_unmark(step)) step.hold = queued(step, "the canary has passed");
  }
}

Wait halt_wait(const Inventory& inventory, const ClusterPlan& plan) {
  const auto& rollout = *plan.rollout.record;
  const bool is_upgrade = std::ranges::any_of(inventory.node_states, [&](const NodeState& state) {
    return state.version && *state.version < inventory.version;
  });
  const auto remedy =
      is_upgrade ? fmt::format("The control plane has {} and cannot go back, so push a fix for commit {:.7}",
                               to_string(inventory.version), rollout.commit)
                 : fmt::format("Revert commit {:.7}, or push a fix", rollout.commit);
  return {.reason = wait_reasons::halted,
          .message =
              fmt::format("the rollout has halted at its canary ({}): {}. {}; to try it again, run `repool "
                          "approve --retry {}`",
                          list_some(plan.rollout.first_nodes), rollout.canary->cause, remedy,
                          shell_word(inventory.input.name)),
          .command = is_upgrade ? "" : "git revert " + shell_word(rollout.commit)};
}

}  // namespace

bool has_local_volume(const Inventory& inventory, const Node& node) {
  const auto& seen = inventory.input.observation;
  if (!seen.contents) return false;
  const NodesByLabel nodes(seen.nodes);
  return std::ranges::any_of(seen.contents->cluster_objects.volumes, [&](const PersistentVolume& volume) {
    return volume.state == PersistentVolume::State::Bound && lives_only_on(volume, node, nodes);
  });
}

void plan_halt(const Inventory& inventory, ClusterPlan& plan) {
  auto& rollout = plan.rollout;
  // These are about drains that no longer take place.
  std::erase_if(plan.waits, [](const Wait& wait) {
    return wait.reason == wait_reasons::node_cordoned || wait.reason == wait_reasons::risk;
  });
  plan.waits.insert(plan.waits.begin(), halt_wait(inventory, plan));
  if (rollout.reopened.empty()) return;
  for (auto& step : plan.steps) {
    if (auto* remove = step.as<RemoveNode>(); remove != nullptr && rollout.reopened.contains(step.node.name))
      remove->repel_pods = false;
  }
  hold_updates_of_new_nodes(inventory, plan);
  if (rollout.record->canary->stage == CanaryStage::Returning)
    rollout.returning = returning_nodes(inventory, *rollout.record);
}

}  // namespace repool::diff
