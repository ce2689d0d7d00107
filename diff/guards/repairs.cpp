#include "diff/guards/repairs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/control_plane.hpp"
#include "diff/guards/queued.hpp"
#include "diff/state/node_markers.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// etcd has no use for its data any more, so it has to start again.
bool must_rejoin_etcd(const NodeState& state) {
  return state.lost_etcd && state.answers() && !state.was_locked;
}

bool was_powered_off_for_removal(const NodeState& state) {
  return !state.machine->running && is_marked_outgoing(*state.node) && removal_has_begun(*state.node);
}

Restart next_restart(const Inventory& inventory, const NodeState& state) {
  const bool replaces = inventory.policy.repairs == Repairs::Replace;
  if (state.health != Health::Dead || !state.joined || state.restarting ||
      inventory.policy.repairs == Repairs::None || state.tried.value_or(Restart::Kubelet) != Restart::Kubelet)
    return Restart::None;
  const bool on_host = is_on_static_host(state.identity);
  if (!state.machine->running) {
    // Where nodes fail together, powering one off is how a person says that it is lost.
    const bool given_up =
        was_powered_off_for_removal(state) || !inventory.failures.around(state.identity.name).empty();
    return on_host || (replaces && given_up) ? Restart::None : Restart::Reboot;
  }
  if (!state.tried && state.answers()) return Restart::Kubelet;
  if (on_host && !state.answers()) return Restart::None;
  // One of two etcd members can be removed with the API up, but not rebooted.
  const bool only_removal_is_safe =
      !on_host && replaces && outage_guard(inventory, state, false) && !removal_guard(inventory, state);
  return only_removal_is_safe ? Restart::None : Restart::Reboot;
}

}  // namespace

std::optional<Step> restart_step(const Inventory& inventory, const NodeState& state) {
  const auto restart = next_restart(inventory, state);
  if (restart == Restart::None) return std::nullopt;
  const auto* what = restart == Restart::Kubelet ? "restart its kubelet"
                     : state.answers()           ? "reboot it"
                                                 : "power-cycle its machine";
  return Step{.change = UpdateNode{.restart = restart},
              .node = state.identity,
              .reason = fmt::format("repair: NotReady for {}, so {}",
                                    format_duration(inventory.policy.dead_after), what)};
}

std::vector<Step> restarts_for_data(const Inventory& inventory, const std::vector<Risk>& risks) {
  std::vector<Step> steps;
  for (const auto& risk : risks) {
    if (risk.name != risk_name("LocalDataLoss") || risk.waiver != Waiver::Awaited) continue;
    const auto& state = *inventory.find(risk.nodes.at(0));
    if (state.wanted_by != nullptr) continue;
    if (auto step = restart_step(inventory, state)) steps.push_back(std::move(*step));
  }
  return steps;
}

bool needs_replacing(const Inventory& inventory, const NodeState& state) {
  if (state.health == Health::MachineMissing || must_rejoin_etcd(state)) return true;
  // One that never worked is left for someone to look at: another like it would only fail the same way.
  if (!state.joined) return false;
  // A static host cannot be made anew, but one that a removal has shut down can be reset.
  if (is_static(*state.wanted_by)) return !state.machine->running && state.answers();
  if (inventory.policy.repairs != Repairs::Replace) return false;
  if (state.health == Health::Dead)
    return !state.restarting && next_restart(inventory, state) == Restart::None;
  // A machine whose Node is gone registers again, if it can.
  return state.health == Health::NodeMissing && !state.answers() && !state.was_locked &&
         !repair_brake(inventory, state) && !removal_guard(inventory, state);
}

std::optional<Wait> repair_brake(const Inventory& inventory, const NodeState& state) {
  // With its machine gone or off, no network fault can explain it.
  if (state.machine == nullptr || !state.machine->running) return std::nullopt;
  // Nobody can power a static host off, so taking it out of the manifest says the same.
  if (is_on_static_host(state.identity) && inventory.has_left_manifest(state)) return std::nullopt;
  const auto& name = state.identity.name;
  // A commit that replaces a pool is the way out of a pool that has failed.
  const auto failure =
      state.wanted_by == nullptr ? inventory.failures.of_cluster() : inventory.failures.around(name);
  if (failure.empty()) return std::nullopt;
  return Wait{
      name, wait_reasons::too_many_dead,
      fmt::format("node {} is not repaired, since {}, which is likelier a network fault; if its machine "
                  "is really lost, power it off or delete it at its provider",
                  name, failure)};
}

Wait not_replaced(const NodeState& state) {
  const auto& name = state.identity.name;
  return {name, wait_reasons::node_not_ready,
          fmt::format(
              "node {} is not replaced, since the RolloutPolicy's repairs is not Replace; fix its machine, "
              "or change that",
              name)};
}

void await_replacements(const Inventory& inventory, std::vector<Step>& steps) {
  // One that awaits its turn, or etcd, may be waiting for the very node that is to be repaired.
  const auto starting = std::ranges::find_if(steps, [&](const Step& step) {
    return step.action() == Action::CreateNode && inventory.is_vacant(step.node) &&
           (!step.hold ||
            (step.hold->reason != wait_reasons::queued && step.hold->reason != wait_reasons::control_plane));
  });
  if (starting == steps.end()) return;
  for (auto& step : steps) {
    if (step.action() == Action::RemoveNode && !step.hold &&
        deletes_for_repair(*inventory.find(step.node.name)))
      step.hold = queued(step, fmt::format("the replaced node {} is Ready", starting->node.name));
  }
}

}  // namespace repool::diff
