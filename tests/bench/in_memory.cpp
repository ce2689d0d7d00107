// Times diff and preflight on a made-up cluster with 30 pods a node, and prints one JSON object.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "diff/diff.hpp"
#include "diff/state/records.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool {
namespace {

constexpr int pool_count = 20;
constexpr int pods_per_node = 30;
constexpr int daemons_per_node = 2;
constexpr int replicas = 10;
constexpr const char* hostname = "kubernetes.io/hostname";

Desired manifest_of(int nodes, const std::string& image, const Version& version) {
  Desired desired{.manifests = {"infra"}};
  ClusterSpec cluster{.name = "prod", .manifest = "infra", .version = version, .network = "10.0.0.0/16"};
  cluster.policy.upgrade_in_place = true;
  cluster.providers["cloud"] = {"cloud", "hetzner", {"token"}};
  const auto add = [&](const std::string& name, Role role, int count, const std::string& system) {
    const MachineSpec machine{"cloud", "hetzner", "nbg1", "", "", "ccx53", system, 0, 32, 128};
    cluster.pools.push_back({name, role, machine, "", count, count});
    desired.pool_names.insert(name);
  };
  add("cp", Role::Control, 3, "old");
  for (int pool = 0; pool < pool_count; ++pool)
    add(fmt::format("{}-{:02}", image, pool), Role::Compute, nodes / pool_count, image);
  desired.clusters.push_back(std::move(cluster));
  return desired;
}

// Of every ten workloads, three have a budget, two keep apart and one is a StatefulSet with volumes.
void add_workload(Contents& contents, int number, const std::vector<std::string>& nodes) {
  auto& pods = contents.workloads.pods;
  auto& budgets = contents.workloads.budgets;
  auto& controllers = contents.workloads.controllers;
  const auto ns = fmt::format("team-{:04}", number / 25);
  const auto name = fmt::format("service-{:05}", number);
  const bool stateful = number % 10 == 0;
  const Selector selector{{.key = "app", .values = {name}}};
  const Owner top{stateful ? "StatefulSet" : "Deployment", name, "uid-of-" + name};
  const Owner owner = stateful ? top : Owner{"ReplicaSet", name + "-5d8f7c", "uid-of-set-" + name};
  controllers.push_back({top.kind, ns, top.name, top.uid, {}, replicas, stateful ? "" : "25%"});
  if (!stateful) controllers.push_back({owner.kind, ns, owner.name, owner.uid, top, replicas});
  if (number % 10 < 3) budgets.push_back({ns, name, "1", selector, 1, "", "1", replicas});
  for (int replica = 0; replica < replicas; ++replica) {
    Pod pod{.ns = ns, .name = fmt::format("{}-{}", owner.name, replica), .owner = owner};
    pod.uid = "uid-of-" + pod.name;
    pod.node = nodes[static_cast<std::size_t>(number * replicas + replica) % nodes.size()];
    pod.labels = {{"app", name}, {"team", ns}, {"pod-template-hash", "5d8f7c"}};
    pod.needs.requests = {100L + number % 7 * 50L, (1L + number % 5) << 28};
    pod.needs.tolerations = {{"node.kubernetes.io/not-ready", {}, "NoExecute"},
                             {"node.kubernetes.io/unreachable", {}, "NoExecute"}};
    if (number % 5 == 0) pod.needs.anti_affinity = {{selector, {ns}, {}, hostname}};
    if (number % 4 == 0) pod.needs.node_selector = {{.key = keys::role, .values = {"compute"}}};
    if (stateful) {
      pod.claims = {"data-" + pod.name};
      contents.cluster_objects.volumes.push_back({"pv-" + pod.name, ns + "/data-" + pod.name});
    }
    pods.push_back(std::move(pod));
  }
}

ClusterObservation observation_of(const ClusterRecord& record) {
  auto seen = diff::assumed_observation(&record);
  auto& contents = seen.contents.emplace();
  contents.cluster_objects.server.version = record.version;
  std::vector<std::string> workers;
  for (auto& node : seen.nodes) {
    node.allocatable = {32'000, 128L << 30, 110};
    node.metadata.labels[hostname] = node.name;
    if (node.metadata.labels.at(keys::role) == "compute") workers.push_back(node.name);
  }
  auto& pods = contents.workloads.pods;
  pods.reserve(workers.size() * pods_per_node);
  for (int daemon = 0; daemon < daemons_per_node; ++daemon) {
    const auto name = fmt::format("agent-{}", daemon);
    for (const auto& node : workers) {
      const auto pod = fmt::format("{}-{}", name, node);
      pods.push_back({"kube-system", pod, pod, node, {{"app", name}}, Owner{"DaemonSet", name, name}});
      pods.back().needs.node_affinity = {{.fields = {{.key = "metadata.name", .values = {node}}}}};
    }
  }
  for (int number = 0; pods.size() < workers.size() * pods_per_node; ++number)
    add_workload(contents, number, workers);
  for (auto& pod : pods) {
    pod.phase = PodPhase::Running;
    pod.ready = true;
  }
  return seen;
}

long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void measure(bool replace, int nodes) {
  const auto idle = peak_kibibytes();
  const Version old{1, 33, 4};
  const auto recorded = diff::converged_records(manifest_of(nodes, "old", old));
  const auto desired = replace ? manifest_of(nodes, "new", old) : manifest_of(nodes, "old", {1, 34, 3});
  Observed observed{Target::Sandbox};
  auto& seen = observed.clusters["prod"] = observation_of(recorded.at("prod"));
  // A pod that only a preflight which has really looked will find.
  seen.contents->workloads.pods.back().owner.reset();

  const auto began = std::chrono::steady_clock::now();
  const auto plan = diff::plan(desired, recorded, observed).clusters.at(0);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;

  if (std::ssize(plan.steps) != (replace ? 2 * nodes : nodes + 3) ||
      std::ranges::count(plan.risks, risk_name("UnmanagedPod"), &Risk::name) != 1) {
    for (const auto& risk : plan.risks) fmt::print(stderr, "{}: {}\n", risk.name, risk.message);
    throw Error(fmt::format("this is not the plan that was expected: it has {} steps", plan.steps.size()));
  }
  fmt::print(R"({{"seconds": {:.4f}, "kibibytes": {}, "pods": {}, "steps": {}, "risks": {}}}{})",
             took.count(), peak_kibibytes() - idle, seen.contents->workloads.pods.size(), plan.steps.size(),
             plan.risks.size(), '\n');
}

}  // namespace
}  // namespace repool

int main(int count, char** words) {
  try {
    const std::string_view work = count == 3 ? words[1] : "";
    const int nodes = count == 3 ? repool::parse_count(words[2]).value_or(0) : 0;
    if ((work != "replace" && work != "upgrade") || nodes == 0 || nodes % repool::pool_count != 0)
      throw repool::Error("usage: bench_in_memory replace|upgrade NODES, a multiple of 20");
    repool::measure(work == "replace", nodes);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
