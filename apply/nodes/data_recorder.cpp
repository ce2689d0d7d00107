#include "apply/nodes/data_recorder.hpp"

#include <algorithm>

#include "diff/data/data_markers.hpp"
#include "diff/data/written_paths.hpp"

namespace repool::apply {
namespace {

// Well within the five minutes for which Kubernetes leaves pods on a node that is down.
constexpr Duration reading_interval = 1min;

}  // namespace

void DataRecorder::update(Cluster& api, const ClusterObservation& observation, ClusterRecord& record) {
  std::map<std::string_view, NodeRecord*> records;
  for (auto& node : record.nodes) {
    if (node.joined && node.exists) records[node.identity.name] = &node;
  }
  std::set<std::string> down;
  for (const auto& node : observation.nodes) {
    if (node.readiness != Readiness::Ready && records.contains(node.name)) down.insert(node.name);
  }
  if (observation.at >= expires_ || !std::ranges::includes(down_, down)) read(api, observation);
  down_ = std::move(down);
  for (const auto& node : observation.nodes) {
    const auto* seen = find(node);
    if (seen != nullptr && records.contains(node.name))
      diff::remember_written_paths(records.at(node.name)->written_paths, seen->written_paths);
  }
}

void DataRecorder::read(Cluster& api, const ClusterObservation& observation) {
  const auto& contents = observation.contents;
  std::vector<Pod> pods;
  if (contents) {
    std::ranges::copy_if(contents->workloads.pods, std::back_inserter(pods), has_volumes);
  } else {
    pods = api.read_pods_with_volumes();
  }
  std::vector<PersistentVolume> volumes;
  if (std::ranges::any_of(pods, [](const Pod& pod) { return !pod.claims.empty(); }))
    volumes = contents ? contents->cluster_objects.volumes : api.read_persistent_volumes();
  auto written = diff::find_written_paths(observation.nodes, pods, volumes);
  seen_.clear();
  for (const auto& node : observation.nodes) seen_[node.name] = {node.uid, {}, std::move(written[node.name])};
  for (auto& pod : pods) {
    if (const auto node = seen_.find(pod.node); node != seen_.end())
      node->second.pods.push_back(std::move(pod));
  }
  expires_ = observation.at + reading_interval;
}

const DataRecorder::SeenNode* DataRecorder::find(const Node& node) const {
  const auto seen = seen_.find(node.name);
  return seen != seen_.end() && seen->second.uid == node.uid ? &seen->second : nullptr;
}

std::vector<std::string> DataRecorder::unmarked(const std::vector<Node>& nodes) const {
  std::vector<std::string> names;
  for (const auto& node : nodes) {
    const auto* seen = down_.contains(node.name) ? find(node) : nullptr;
    if (seen != nullptr && diff::with_outage_marks(node, seen->pods) != node) names.push_back(node.name);
  }
  return names;
}

void DataRecorder::mark(Pass& pass, const std::vector<std::string>& nodes) const {
  Tasks tasks;
  for (const auto& name : nodes) {
    tasks.emplace_back([&] {
      pass.amend(name,
                 [&](Node node) { return diff::with_outage_marks(std::move(node), seen_.at(name).pods); });
    });
  }
  pass.change(tasks);
  // The view may only be behind.
  pass.observe_again_by(pass.now() + 1s);
}

}  // namespace repool::apply
