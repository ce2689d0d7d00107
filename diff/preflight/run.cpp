#include "diff/preflight/run.hpp"

#include <algorithm>
#include <set>

#include "diff/data/local_data_risks.hpp"
#include "diff/preflight/checks/workloads.hpp"
#include "model/identity.hpp"

namespace repool::diff {
namespace {

// Ours are upgraded along. One that is out of step already, as a virtual kubelet may claim, loses nothing.
std::vector<Risk> foreign_skew(const Inventory& inventory, const Hop& hop) {
  std::vector<const Node*> foreign;
  for (const auto& node : inventory.facts.observation.nodes) {
    if (inventory.find(node.name) == nullptr && skew_risks({&node}, inventory.version).empty())
      foreign.push_back(&node);
  }
  auto risks = skew_risks(foreign, hop.to);
  for (auto& risk : risks) risk.version = name_of(hop);
  return risks;
}

DataDisk data_disk_of(const Inventory& inventory, const Member& member) {
  // Pods go on writing on a node that works, so an old look at its disk proves nothing.
  const bool is_stale = member.known.data_disk == DataDisk::Empty && member.ready() && !member.answers();
  if (member.known.data_disk != DataDisk::Unknown && !is_stale) return member.known.data_disk;
  const auto* pool = inventory.recorded_pool(member.identity);
  const bool may_have_one =
      pool == nullptr ? member.identity.role == Role::Compute : pool->machine.storage_disk_gb > 0;
  return member.known.is_server() && member.joined && may_have_one ? DataDisk::Unknown : DataDisk::Empty;
}

// Those of repairs too. Nothing refuses a repair, but data holds it, and a loss has to be on record.
std::vector<LeavingNode> leaving_nodes(const Inventory& inventory, const std::vector<Step>& steps) {
  std::vector<LeavingNode> nodes;
  for (const auto& step : steps) {
    const auto* member = inventory.find(step.node.name);
    // One that took a lock with its Node registers again first.
    if (step.action != Action::RemoveNode || member->machine == nullptr || member->was_locked) continue;
    const auto* pool = inventory.pool_of(*member);
    const auto* recorded = inventory.recorded_node(step.node.name);
    const bool has_no_node = member->node == nullptr;
    if (has_no_node && !member->joined) continue;
    nodes.push_back({.name = step.node.name,
                     .dead = step.removal == Removal::Fence,
                     .for_version = pool != nullptr && inventory.is_replaced_by_upgrade(*member, *pool),
                     .data_disk = data_disk_of(inventory, *member),
                     .labels = step.metadata.labels,
                     .unseen = has_no_node && !outlasts_node(step) && !member->answers() &&
                               !is_host_hash(step.node.spec_hash),
                     .machine_id = member->machine->id,
                     .joined = member->joined,
                     .written_paths = step.written_paths,
                     .silent = !member->answers(),
                     .for_refused_commit = recorded != nullptr && recorded->for_refused_commit,
                     .drain_marks = step.drain_marks});
  }
  return nodes;
}

// To move a pod is also how a person says that its data has been copied.
void put_data_first(std::vector<Risk>& risks) {
  std::set<std::string> with_data;
  for (const auto& risk : risks) {
    if (risk.name == risk_names::local_data_loss && risk.severity == Severity::Blocker)
      with_data.insert(risk.objects.begin(), risk.objects.end());
  }
  const auto has_data = [&](const std::string& object) { return with_data.contains(object); };
  for (auto& risk : risks) {
    if (risk.name == risk_names::nowhere_to_go && std::ranges::any_of(risk.objects, has_data))
      risk.remedy = "Copy its data first: the machine goes once the pod has left. " + risk.remedy;
  }
}

Scene scene_of(const Inventory& inventory, const std::vector<Step>& steps) {
  std::set<std::string> leaving;
  std::set<std::string> in_place;
  for (const auto& step : steps) {
    const auto* member = inventory.find(step.node.name);
    if (!is_disruption(step) || step.skip_drain || member == nullptr || member->node == nullptr) continue;
    (step.action == Action::RemoveNode ? leaving : in_place).insert(step.node.name);
  }
  return {inventory.facts.observation, inventory.policy, std::move(leaving), std::move(in_place)};
}

}  // namespace

std::vector<Hop> hops_of(const Inventory& inventory, const std::vector<Step>& steps, const Outlook& outlook) {
  const auto& target = inventory.target_version;
  if (inventory.spec == nullptr) return {};
  if (!inventory.established())
    return steps.empty() ? std::vector<Hop>() : std::vector<Hop>{{target, target}};
  auto hops = hops_between(inventory.version, outlook.goal.value_or(target));
  if (hops.size() > 1 && !outlook.first_hop_is_open && hops[0].to.minor == target.minor) {
    hops[0].to = hops[1].from = target;
    hops[0].to_any_patch = hops[1].from_any_patch = false;
  }
  Version oldest = target;
  for (const auto& member : inventory.members) oldest = std::min(oldest, member.version.value_or(target));
  // The control plane is there, and other nodes have yet to follow.
  if (inventory.version >= target && oldest < target) hops.insert(hops.begin(), {oldest, target});
  return hops;
}

std::vector<Risk> findings_of(const Inventory& inventory, const std::vector<Step>& steps,
                              const Outlook& outlook) {
  std::vector<Risk> risks;
  if (inventory.spec == nullptr) return risks;
  const auto hops = hops_of(inventory, steps, outlook);
  for (const auto& hop : hops) append(risks, known_risks(inventory.policy, hop));
  if (!inventory.facts.observation.contents) return risks;

  append(risks,
         local_data_risks(inventory.facts.observation, inventory.policy, leaving_nodes(inventory, steps)));
  const auto scene = scene_of(inventory, steps);
  for (const auto& hop : hops) {
    if (hop.to.minor <= inventory.version.minor) continue;
    append(risks, removed_api_risks(scene, hop));
    append(risks, foreign_skew(inventory, hop));
  }
  if (std::ranges::any_of(steps, is_disruption)) {
    append(risks, drain_findings(scene, future_sites(scene, inventory, steps)));
    put_data_first(risks);
  } else if (outlook.thorough) {
    for (auto& risk : findings_of_any_drain(inventory.facts.observation, inventory.policy)) {
      risk.severity = Severity::Warning;
      risks.push_back(std::move(risk));
    }
  }
  return risks;
}

std::vector<Risk> drain_findings(const Scene& scene, const std::vector<Site>& sites) {
  auto risks = workload_risks(scene);
  append(risks, placement_risks(scene, sites));
  append(risks, health_risks(scene));
  return risks;
}

std::vector<Risk> data_lost_with(const ClusterObservation& observation, const Policy& policy,
                                 const std::set<std::string>& nodes) {
  std::vector<LeavingNode> leaving;
  for (const auto& name : nodes) {
    const auto host = observation.hosts.states.find(name);
    const bool has_files =
        host != observation.hosts.states.end() && host->second.found.data_disk == DataDisk::HasFiles;
    leaving.push_back(
        {.name = name, .data_disk = has_files ? DataDisk::HasFiles : DataDisk::Empty, .joined = true});
  }
  return local_data_risks(observation, policy, leaving);
}

std::vector<Risk> findings_of_any_drain(const ClusterObservation& observation, const Policy& policy) {
  std::set<std::string> all;
  for (const auto& node : observation.nodes) all.insert(node.name);
  const Scene in_turn(observation, policy, {}, all);
  auto risks = drain_findings(in_turn, present_sites(in_turn));
  for (auto& risk : data_lost_with(observation, policy, all)) {
    risk.severity = Severity::Warning;
    risk.waiver = Waiver::None;
    risks.push_back(std::move(risk));
  }
  return risks;
}

std::vector<ConditionalUpdate> conditional_updates(const std::vector<Hop>& hops,
                                                   const std::optional<Version>& staying,
                                                   const std::vector<Risk>& risks) {
  std::vector<ConditionalUpdate> updates;
  updates.reserve(hops.size());
  for (const auto& hop : hops) updates.push_back({name_of(hop)});
  if (hops.empty() && staying) updates.push_back({to_string(*staying)});
  for (auto& update : updates) {
    std::set<std::string> names;
    for (const auto& risk : risks) {
      if (risk.version.empty() || risk.version == update.version) names.insert(risk.name);
    }
    update.risk_names.assign(names.begin(), names.end());
  }
  return updates;
}

}  // namespace repool::diff
