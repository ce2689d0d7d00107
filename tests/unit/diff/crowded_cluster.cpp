#include "tests/unit/diff/crowded_cluster.hpp"

#include "model/plan.hpp"

namespace repool::test {

CrowdedCluster::CrowdedCluster() {
  for (auto& one : seen.nodes) one.allocatable = Resources{4000, 8LL << 30, 110};
}

void CrowdedCluster::app(const std::string& name, const Lines& on, const PodNeeds& needs) {
  const auto first = workloads().pods.size();
  run("StatefulSet", name, on);
  for (auto index = first; index < workloads().pods.size(); ++index) workloads().pods[index].needs = needs;
}

void CrowdedCluster::label(const std::string& key, const StringMap& value_by_node) {
  for (const auto& [name, value] : value_by_node) node(name).metadata.labels[key] = value;
}

std::string CrowdedCluster::findings() const { return placement_text(placement()); }

std::vector<Risk> CrowdedCluster::placement() const {
  const auto drains = snapshot();
  return diff::placement_risks(drains, diff::present_candidates(drains));
}

std::string placement_text(const std::vector<Risk>& risks) {
  std::string text;
  for (const auto& risk : risks)
    text += to_string(risk.severity) + " " + risk.name + ": " + risk.message + "\n";
  return text;
}

PodNeeds asking_cpu(std::int64_t milli_cpu) { return {.requests = {.milli_cpu = milli_cpu}}; }

PodNeeds selecting(const std::string& key, const std::string& value) {
  return {.node_selector = {{.key = key, .values = {value}}}};
}

PodTerm pods_of_app(const std::string& app, const std::string& topology_key) {
  return {.selector = Selector{{.key = "app", .values = {app}}},
          .namespaces = {"shop"},
          .topology_key = topology_key};
}

}  // namespace repool::test
