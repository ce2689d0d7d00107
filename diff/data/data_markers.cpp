#include "diff/data/data_markers.hpp"

#include <algorithm>

#include "diff/data/host_paths.hpp"
#include "diff/index/controller_index.hpp"
#include "diff/index/nodes_by_label.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// Each of these annotations has one entry on a line.
std::set<std::string> entries_of(const Node& node, const char* key) {
  const auto annotation = node.metadata.annotations.find(key);
  if (annotation == node.metadata.annotations.end()) return {};
  const auto lines = split(annotation->second, '\n');
  return {lines.begin(), lines.end()};
}

void add_entries(Node& node, const char* key, std::set<std::string> entries) {
  if (entries.empty()) return;
  entries.merge(entries_of(node, key));
  node.metadata.annotations[key] = join({entries.begin(), entries.end()}, "\n");
}

void add_data_of(Node& node, const Pod& pod, const Controller* controller) {
  for (const auto& path : data_paths(pod))
    add_entries(node, keys::host_path_data, {workload_name(pod, controller) + "=" + printable(path)});
}

void add_claims_of(Node& node, const Pod& pod) {
  for (const auto& claim : pod.claims) {
    if (std::ranges::count(pod.ephemeral_claims, claim) == 0 && pod.phase != PodPhase::Pending)
      add_entries(node, keys::used_claims, {pod.ns + "/" + claim});
  }
}

}  // namespace

Node with_data_marks(Node node, const std::vector<Node>& nodes, const Workloads& workloads) {
  if (!node.unschedulable) {
    // They are of an earlier drain.
    node.metadata.annotations.erase(keys::passed_gates);
    node.metadata.annotations.erase(keys::ephemeral_claims);
  }
  std::vector<const Pod*> writers;
  for (const auto& pod : workloads.pods) {
    if (pod.node != node.name || stays_on_node(pod)) continue;
    for (const auto& claim : pod.ephemeral_claims)
      add_entries(node, keys::ephemeral_claims, {pod.ns + "/" + claim});
    add_claims_of(node, pod);
    if (!data_paths(pod).empty()) writers.push_back(&pod);
  }
  if (writers.empty()) return node;
  const NodesByLabel by_label(nodes);
  const ControllerIndex controllers(workloads.controllers);
  for (const auto* pod : writers) {
    // The successor of a pinned pod goes on showing whose data is there.
    const auto affinity = affinity_of(pod->needs.node_selector, pod->needs.node_affinity);
    if (!pod->owner || !by_label.admits_only(affinity, node))
      add_data_of(node, *pod, controllers.controller_of(*pod));
  }
  return node;
}

Node with_outage_marks(Node node, const std::vector<Pod>& pods) {
  for (const auto& pod : pods) {
    if (pod.node != node.name || pod.phase == PodPhase::Pending) continue;
    add_claims_of(node, pod);
    add_data_of(node, pod, nullptr);
  }
  return node;
}

Node marked_gate_passed(Node node, const std::string& gate) {
  add_entries(node, keys::passed_gates, {gate});
  return node;
}

std::set<std::string> marked_used_claims(const Node& node) { return entries_of(node, keys::used_claims); }

std::set<std::string> marked_ephemeral_claims(const Node& node) {
  return entries_of(node, keys::ephemeral_claims);
}

std::vector<std::pair<std::string, std::string>> marked_host_paths(const Node& node) {
  std::vector<std::pair<std::string, std::string>> paths;
  for (const auto& entry : entries_of(node, keys::host_path_data)) {
    if (const auto sign = entry.find('='); sign != std::string::npos)
      paths.emplace_back(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return paths;
}

bool has_passed_gate(const Node& node, const std::string& gate) {
  return node.unschedulable && entries_of(node, keys::passed_gates).contains(gate);
}

}  // namespace repool::diff
