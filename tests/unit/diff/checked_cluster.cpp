#include "tests/unit/diff/checked_cluster.hpp"

#include <algorithm>

#include "diff/preflight/run.hpp"
#include "model/text.hpp"

namespace repool::test {

CheckedCluster::CheckedCluster() {
  seen.at = parse_time("2026-01-01T00:00:00Z").value();
  seen.contents.emplace();
  for (const std::string name : {"a", "b", "c"}) {
    seen.nodes.push_back({.name = name,
                          .metadata = {.labels = {{keys::hostname, "host-" + name}}},
                          .readiness = Readiness::Ready,
                          .kubelet_version = "v1.33.2"});
  }
}

void CheckedCluster::run(const std::string& kind, const std::string& name, const Lines& on) {
  std::optional<Owner> owner;
  const auto control = [&](const std::string& by, const std::string& named) {
    workloads().controllers.push_back(
        {by, "shop", named, "uid-" + named, owner, static_cast<int>(on.size())});
    owner = Owner{by, named, "uid-" + named};
  };
  if (kind == "Deployment" || kind == "StatefulSet") {
    control(kind, name);
    if (kind == "Deployment") control("ReplicaSet", name + "-set");
  } else if (!kind.empty()) {
    owner = Owner{kind, name, "uid-" + name};
  }
  for (std::size_t index = 0; index < on.size(); ++index) {
    workloads().pods.push_back({.ns = "shop",
                                .name = name + "-" + std::to_string(index),
                                .node = on[index],
                                .labels = {{"app", name}},
                                .owner = owner,
                                .phase = PodPhase::Running,
                                .ready = true});
  }
}

Budget& CheckedCluster::budget(const std::string& app, const std::string& setting, const std::string& name) {
  auto& added =
      workloads().budgets.emplace_back(Budget{.ns = "shop",
                                              .name = name.empty() ? app : name,
                                              .selector = Selector{{.key = "app", .values = {app}}}});
  (setting.starts_with("min") ? added.min_available : added.max_unavailable) = setting.substr(4);
  return added;
}

void CheckedCluster::pin(const std::string& claim, const std::string& key, const Lines& values) {
  NodeTerm term;
  (key == "metadata.name" ? term.fields : term.labels).push_back({.key = key, .values = values});
  cluster_objects().volumes.push_back({"pv-" + claim, "shop/" + claim, {term}});
}

Pod& CheckedCluster::pod(const std::string& name) {
  const auto found = std::ranges::find(workloads().pods, name, &Pod::name);
  REQUIRE(found != workloads().pods.end());
  return *found;
}

Node& CheckedCluster::node(const std::string& name) {
  const auto found = std::ranges::find(seen.nodes, name, &Node::name);
  REQUIRE(found != seen.nodes.end());
  return *found;
}

std::vector<Risk> CheckedCluster::risks(const std::string& name) const {
  const auto view = snapshot();
  auto all = diff::workload_risks(view);
  diff::append(all, diff::health_risks(view));
  diff::append(all, diff::data_lost_with(seen, policy, leaving));
  for (const auto& found : all) {
    CHECK_FALSE(found.remedy.empty());
    CHECK(std::ranges::is_sorted(found.objects));
  }
  std::erase_if(all, [&](const Risk& found) { return found.name != name; });
  return all;
}

Risk CheckedCluster::risk(const std::string& name) const {
  const auto found = risks(name);
  REQUIRE(found.size() == 1);
  return found.front();
}

std::string CheckedCluster::verdict(const std::string& name) const { return severities_of(risks(name)); }

std::string severities_of(const std::vector<Risk>& risks) {
  Lines severities;
  for (const auto& risk : risks)
    severities.emplace_back(risk.severity == Severity::Blocker ? "blocker" : "warning");
  return severities.empty() ? "none" : join(severities, ",");
}

}  // namespace repool::test
