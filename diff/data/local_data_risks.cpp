#include "diff/data/local_data_risks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diff/data/data_markers.hpp"
#include "diff/data/volume_plan.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// Another application may write below the same folder.
bool is_of_namespace(const LocalData& data, const std::string& ns) {
  if (data.kind == LocalData::Kind::Volume) return data.claim.starts_with(ns + "/");
  const bool is_workloads = data.kind == LocalData::Kind::HostPath ||
                            data.kind == LocalData::Kind::LeftHostPath ||
                            data.kind == LocalData::Kind::LeftFiles;
  return !is_workloads || data.object.find(" " + ns + "/") != std::string::npos;
}

bool guards(const Gate& gate, const LocalData& data) {
  if (std::ranges::count(gate.guards.storage_classes, data.storage_class) > 0) return true;
  const auto has_it = [&](const std::string& folder) { return is_within(data.path, folder); };
  return std::ranges::any_of(gate.guards.paths, has_it) &&
         (gate.ns.empty() || is_of_namespace(data, gate.ns));
}

// A gate guards only a node on which it is asked.
bool is_asked_on(const Gate& gate, const LeavingNode& leaving, const ClusterData& cluster) {
  const auto node = std::ranges::find(cluster.nodes, leaving.name, &Node::name);
  if (node == cluster.nodes.end())
    return has_passed_gate({.metadata = {.annotations = leaving.drain_marks}, .unschedulable = true},
                           gate.name);
  const auto is_gated = [&](const Pod& pod) {
    return pod.node == leaving.name && pod.phase == PodPhase::Running && !pod.terminates_at &&
           !stays_on_node(pod) && covers(gate, pod);
  };
  return has_passed_gate(*node, gate.name) ||
         (!leaving.dead && std::ranges::any_of(cluster.workloads.pods, is_gated));
}

std::string in_words(const LocalData& data) {
  switch (data.kind) {
    case LocalData::Kind::Volume:
      return data.claim.empty() ? "the retained " + data.object
                                : fmt::format("{} of claim {}", data.object, data.claim);
    case LocalData::Kind::HostPath:
      return fmt::format("{} of {}", printable(data.path), data.object);
    case LocalData::Kind::LeftHostPath:
      return fmt::format("{}, left by {}", printable(data.path), printable(data.object));
    case LocalData::Kind::LeftFiles:
      return fmt::format("{} {} has left in {}", data.needs_look ? "the files that" : "whatever",
                         data.object.starts_with("Machine ") ? "a pod" : printable(data.object),
                         printable(data.path));
    case LocalData::Kind::Replica:
      return "perhaps a replica of " + data.object;
    case LocalData::Kind::DataDisk:
      return "files on its data disk " + data.path;
    case LocalData::Kind::UnseenDisk:
      return "whatever is on its data disk, which could not be seen";
    case LocalData::Kind::UnseenNode:
      break;
  }
  return "whatever its pods wrote, which cannot be seen without its Node and its host";
}

Risk loss_of(const std::string& node, const std::vector<LocalData>& lost) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> names;
  std::set<std::string> objects{"Node " + node};
  for (const auto& data : lost) {
    names.push_back(in_words(data));
    objects.insert(data.object);
    if (!data.claim.empty()) objects.insert("PersistentVolumeClaim " + data.claim);
  }
  return {.name = risk_name("LocalDataLoss"),
          .message = fmt::format("node {} holds data that would be lost with its machine: {}.", node,
                                 list_some(names, most_named)),
          .objects = {objects.begin(), objects.end()},
          .nodes = {node}};
}

std::string how_to_keep(const LeavingNode& node, const std::vector<LocalData>& lost) {
  const auto has = [&](LocalData::Kind kind) { return std::ranges::count(lost, kind, &LocalData::kind) > 0; };
  if (node.dead || node.unseen) return "Bring the machine back, by its console or at its provider.";
  std::vector<std::string> steps;
  if (has(LocalData::Kind::Volume) || has(LocalData::Kind::Replica))
    steps.emplace_back("delete the claims, the pods that use them, and their volumes");
  if (has(LocalData::Kind::HostPath)) steps.emplace_back("move the pods");
  if (has(LocalData::Kind::HostPath) || has(LocalData::Kind::LeftFiles))
    steps.emplace_back(node.silent ? "see that its host answers, with no files left there"
                                   : "delete any files that are left there");
  if (has(LocalData::Kind::LeftHostPath)) {
    steps.push_back(
        fmt::format("run `kubectl annotate node {} {}-`", shell_word(node.name), keys::host_path_data));
  }
  if (has(LocalData::Kind::DataDisk)) steps.emplace_back("empty the data disk");
  if (has(LocalData::Kind::UnseenDisk))
    steps.emplace_back("see that its host answers, with the data disk mounted and empty");
  const auto move = fmt::format("copy the data to a node that stays, then {}.", join(steps, ", and "));
  if (node.for_version) {
    return fmt::format(
        "Set `upgrade: InPlace` in the RolloutPolicy, which keeps the machines{}. Or {}",
        has(LocalData::Kind::HostPath) ? ", and pin pods that have a hostPath to their nodes" : "", move);
  }
  return "To keep it, " + move;
}

std::string remedy_for(const LeavingNode& node, const std::vector<LocalData>& lost, const Gate* unasked,
                       const VolumePlan& volumes) {
  constexpr std::size_t most_objects = 5;
  std::set<std::string> objects;
  for (const auto& data : lost) objects.insert(printable(data.object));
  // One machine that is lost, or only just made, is no reason to give up a workload's data on all others.
  if (node.dead || node.for_refused_commit || objects.size() > most_objects)
    objects = {"Machine " + machine_name(node)};
  auto remedy = how_to_keep(node, lost) + volumes.advice(lost);
  if (unasked != nullptr) {
    remedy += fmt::format(
        " Gate {} cannot be asked, since it has no running pod there to evict; a DaemonSet's is never "
        "evicted.",
        unasked->name);
  } else if (!node.dead && !node.unseen) {
    remedy += " If it is replicated, name it in the `guards` of a gate.";
  }
  return remedy + " " + how_to_accept(risk_name("LocalDataLoss"), {objects.begin(), objects.end()});
}

}  // namespace

std::vector<Risk> local_data_risks(const ClusterData& cluster, const Policy& policy, const LeavingNode& node,
                                   const std::vector<LocalData>& data) {
  std::map<Waiver, std::vector<LocalData>> by_waiver;
  const Gate* unasked = nullptr;
  const VolumePlan volumes(cluster, policy, node);
  for (const auto& piece : data) {
    if (volumes.covers(piece)) continue;
    const auto is_its_guard = [&](const Gate& gate) { return guards(gate, piece); };
    if (std::ranges::any_of(policy.gates, [&](const Gate& gate) {
          return is_its_guard(gate) && is_asked_on(gate, node, cluster);
        }))
      continue;
    const auto waiver = acceptance_of(policy, risk_name("LocalDataLoss"),
                                      {piece.object, "PersistentVolumeClaim " + piece.claim,
                                       "Node " + node.name, "Machine " + machine_name(node)});
    by_waiver[waiver].push_back(piece);
    const auto guard = std::ranges::find_if(policy.gates, is_its_guard);
    if (waiver == Waiver::None && guard != policy.gates.end()) unasked = &*guard;
  }
  std::vector<Risk> risks;
  for (const auto& [waiver, lost] : by_waiver) {
    auto& risk = risks.emplace_back(loss_of(node.name, lost));
    risk.waiver = waiver;
    if (waiver == Waiver::None) {
      risk.remedy = remedy_for(node, lost, unasked, volumes);
    } else {
      risk.severity = Severity::Warning;
      risk.remedy =
          "Once the node is drained, delete the claims and workloads that are pinned to it, or their pods "
          "stay "
          "Pending, and hold the other replicas.";
    }
  }
  std::ranges::move(volumes.notices(), std::back_inserter(risks));
  return risks;
}

std::vector<Risk> local_data_risks(const ClusterObservation& observation, const Policy& policy,
                                   const std::vector<LeavingNode>& leaving) {
  const ClusterData cluster{observation.nodes, observation.contents->workloads,
                            observation.contents->cluster_objects.volumes,
                            observation.contents->cluster_objects.jobs};
  const auto found = find_local_data(cluster, leaving);
  std::vector<Risk> risks;
  for (const auto& node : leaving) {
    if (const auto data = found.find(node.name); data != found.end())
      std::ranges::move(local_data_risks(cluster, policy, node, data->second), std::back_inserter(risks));
  }
  return risks;
}

Wait local_data_wait(const Risk& risk) {
  return {risk.nodes.at(0), wait_reasons::local_volume, risk.message + " " + risk.remedy};
}

}  // namespace repool::diff
