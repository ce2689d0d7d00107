#include "diff/preflight/admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "diff/data/local_data_risks.hpp"
#include "diff/guards/queued.hpp"
#include "diff/index/lookup.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/maintenance.hpp"

namespace repool::diff {
namespace {

// No commit asks for that, so there is none to refuse.
bool only_renews(const Step& step) {
  return step.action() == Action::UpgradeNode && !maintenance_of(step).upgrade &&
         !maintenance_of(step).reboot;
}

bool calls_off_removal(const NodeState& state, const NodeRecord* recorded) {
  const bool was_outgoing = (recorded != nullptr && recorded->outgoing) || is_marked_outgoing(*state.node);
  // A repair marks its node too.
  return was_outgoing && state.machine->running && state.health != Health::Dead && !state.lost_etcd;
}

bool calls_off_service(const Inventory& inventory, const NodeState& state) {
  if (!is_in_maintenance(*state.node) || last_service(*state.node)) return false;
  const auto step = maintenance_step(inventory, state);
  return step && !maintenance_of(*step).any();
}

// Refusing it would leave the old nodes cordoned, perhaps for the very risk that it gets away from.
bool is_revert(const Inventory& inventory) {
  const auto* record = inventory.input.record;
  const auto admitted =
      record != nullptr && record->target_version ? *record->target_version : inventory.version;
  return inventory.target_version <= admitted &&
         std::ranges::any_of(inventory.node_states, [&](const NodeState& state) {
           return state.wanted_by != nullptr && state.machine != nullptr && state.node != nullptr &&
                  (calls_off_removal(state, inventory.recorded_node(state.identity.name)) ||
                   calls_off_service(inventory, state));
         });
}

// The nodes whose drain this commit is the first to ask for, and could begin.
std::set<std::string> newly_drained(const Inventory& inventory, const std::vector<Step>& steps) {
  std::set<std::string> nodes;
  if (is_revert(inventory)) return nodes;
  for (const auto& step : steps) {
    const auto* state = inventory.find(step.node.name);
    if (!is_disruption(step) || only_renews(step) || state == nullptr || state->node == nullptr) continue;
    const auto* recorded = inventory.recorded_node(step.node.name);
    const bool admitted = recorded != nullptr &&
                          (step.action() == Action::RemoveNode ? recorded->outgoing : recorded->service_due);
    const bool marked = is_marked_outgoing(*state->node) || removal_has_begun(*state->node);
    // One that seems lost is about to count as dead, and taking it out of the manifest is how that is fixed.
    const bool works = state->ready() && state->answers();
    if (!admitted && !marked && works && !state->locked() && !state->too_old) nodes.insert(step.node.name);
  }
  return nodes;
}

bool concerns_target_version(const Inventory& inventory, const Risk& risk) {
  return risk.version == to_string(inventory.target_version);
}

// Its pods would move to nodes of the new version.
bool gives_way_to_version(const Inventory& inventory, const NodeState& state) {
  return state.wanted_by == nullptr && state.identity.role == Role::Compute && !state.locked() &&
         state.version && *state.version < inventory.target_version;
}

bool strands_pods(const Risk& risk) {
  return risk.name == risk_name("NowhereToGo") || risk.name == risk_name("ArchitectureChange");
}

}  // namespace

std::string with_remedy(const Risk& risk) {
  return fmt::format("{}: {}{}{}", risk.name, risk.message, risk.remedy.empty() ? "" : " ", risk.remedy);
}

void await_risks(const Inventory& inventory, const std::vector<Step>& steps, std::vector<Risk>& risks) {
  const auto fresh = newly_drained(inventory, steps);
  const auto* record = inventory.input.record;
  const bool version_admitted = record != nullptr && record->target_version == inventory.target_version;
  for (auto& risk : risks) {
    if (risk.severity != Severity::Blocker) continue;
    const bool under_way = risk.version.empty()
                               ? !risk.nodes.empty() && std::ranges::none_of(risk.nodes,
                                                                             [&](const std::string& node) {
                                                                               return fresh.contains(node);
                                                                             })
                               : version_admitted && concerns_target_version(inventory, risk);
    if (!under_way) continue;
    risk.severity = Severity::Warning;
    risk.waiver = Waiver::Awaited;
  }
}

bool is_refused_for_data(const Inventory& inventory, const std::vector<Risk>& risks) {
  // New nodes of a new version need the control plane's upgrade first, which cannot be undone.
  if (inventory.version != inventory.target_version || inventory.policy.checks_only) return false;
  std::set<std::string> holding;
  for (const auto& risk : risks) {
    if (risk.severity == Severity::Blocker && risk.name == risk_name("LocalDataLoss"))
      holding.insert(risk.nodes.at(0));
  }
  // What pins the data to a node often pins a pod there too.
  return !holding.empty() && std::ranges::all_of(risks, [&](const Risk& risk) {
    return risk.severity != Severity::Blocker ||
           (!risk.nodes.empty() && std::ranges::includes(holding, risk.nodes));
  });
}

void sort_risks(std::vector<Risk>& risks) {
  std::ranges::stable_sort(risks, {}, [](const Risk& risk) {
    return std::tuple(risk.severity, risk.waiver == Waiver::None, std::string_view(risk.name));
  });
}

void fold_risks(std::vector<Risk>& risks) {
  constexpr int most_of_a_kind = 20;
  using Kind = std::tuple<Severity, Waiver, std::string, std::string>;
  std::map<Kind, int> counts;
  std::erase_if(risks, [&](const Risk& risk) {
    return ++counts[{risk.severity, risk.waiver, risk.name, risk.version}] > most_of_a_kind;
  });
  for (const auto& [kind, count] : counts) {
    if (count <= most_of_a_kind) continue;
    const auto& [severity, waiver, name, version] = kind;
    risks.push_back({.name = name,
                     .severity = severity,
                     .message = fmt::format("{} more of this kind are left out.", count - most_of_a_kind),
                     .remedy = "`repool preflight` lists them all.",
                     .version = version,
                     .waiver = waiver});
  }
}

RiskHolds::RiskHolds(const Inventory& inventory, const std::vector<Risk>& risks)
    : inventory_(inventory),
      replaces_for_version_(std::ranges::any_of(inventory.node_states, [&](const NodeState& state) {
        return gives_way_to_version(inventory, state);
      })) {
  for (const auto& risk : risks) {
    if (risk.name == risk_name("LocalDataLoss")) {
      const bool holds = risk.severity == Severity::Blocker || risk.waiver == Waiver::Awaited;
      if (holds) data_.emplace(risk.nodes.at(0), &risk);
      continue;
    }
    if (risk.waiver != Waiver::Awaited) continue;
    if (!risk.version.empty()) {
      if (of_version_ == nullptr) of_version_ = &risk;
      continue;
    }
    for (const auto& node : risk.nodes) {
      const auto* state = inventory.find(node);
      if (state != nullptr && !state->locked())
        (strands_pods(risk) ? stranding_ : by_node_).emplace(node, &risk);
    }
  }
}

std::optional<Wait> RiskHolds::hold_of(const Step& step) {
  const auto& name = step.node.name;
  const auto* state = inventory_.find(name);
  const Node* node = state == nullptr ? nullptr : state->node;
  // One that was put back to work until a later window begins anew.
  const bool begun =
      node != nullptr &&
      (drain_started(*node) || (is_in_maintenance(*node) && (node->unschedulable || last_service(*node))));
  if (of_version_ != nullptr && !begun && brings_version(step, state)) return queue(step, *of_version_);
  if (!is_disruption(step) || only_renews(step)) return std::nullopt;
  if (const auto own = stranding_.find(name); own != stranding_.end()) return queue(step, *own->second);
  // A drain that has begun meets these by itself, and says which pod is in the way.
  if (begun) return std::nullopt;
  if (!stranding_.empty() && step.action() == Action::RemoveNode)
    return queue(step, *stranding_.begin()->second);
  const auto own = by_node_.find(name);
  if (own == by_node_.end()) return std::nullopt;
  return Wait{name, wait_reasons::risk,
              fmt::format("node {} is not drained because of {}", name, with_remedy(*own->second))};
}

std::optional<Wait> RiskHolds::data_hold(const std::string& node) const {
  if (const auto* risk = entry_or_null(data_, node)) return local_data_wait(*risk);
  const auto& pinned = inventory_.input.observation.pinned;
  return pinned.contains(node) ? std::optional(pinned.at(node)) : std::nullopt;
}

bool RiskHolds::brings_version(const Step& step, const NodeState* state) const {
  // Once only locked nodes are behind, a creation is a repair or growth.
  if (step.action() == Action::CreateNode)
    return state == nullptr && step.node.role == Role::Compute && replaces_for_version_;
  if (state == nullptr || !is_disruption(step)) return false;
  return step.action() == Action::RemoveNode ? gives_way_to_version(inventory_, *state)
                                             : state->version < version_of(step);
}

Wait RiskHolds::queue(const Step& step, const Risk& risk) {
  constexpr std::size_t most_named = 5;
  if (queuing_.size() < most_named && std::ranges::count(queuing_, &risk) == 0) queuing_.push_back(&risk);
  return queued(step, risk.name + " is fixed or accepted");
}

std::vector<Wait> RiskHolds::waits() const {
  std::vector<Wait> waits;
  waits.reserve(queuing_.size());
  for (const auto* risk : queuing_)
    waits.push_back(
        {.reason = wait_reasons::risk, .message = "the rollout waits because of " + with_remedy(*risk)});
  return waits;
}

}  // namespace repool::diff
