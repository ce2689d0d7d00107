#include "tests/unit/diff/crowded_cluster.hpp"

#include "model/plan.hpp"
#include "model/text.hpp"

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

std::vector<Risk> CrowdedCluster::placement() const {
  const auto drains = snapshot();
  return diff::placement_risks(drains, diff::present_candidates(drains));
}

std::string findings_in(const std::vector<Risk>& risks) {
  Lines lines;
  for (const auto& risk : risks)
    lines.push_back(to_string(risk.severity) + " " + risk.name + ": " + join(risk.objects, ", "));
  return join(lines, "\n");
}

std::string obstacle_in(const std::vector<Risk>& risks) {
  Lines messages;
  for (const auto& risk : risks) {
    if (risk.name == "NowhereToGo") messages.push_back(risk.message);
  }
  return join(messages, "\n");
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
