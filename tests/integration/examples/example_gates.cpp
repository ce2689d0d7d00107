#include "tests/integration/examples/example_gates.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/api_cluster.hpp"
#include "manifest/load.hpp"
#include "model/error.hpp"

namespace repool::test {

Policy example_policy(const std::string& folder) {
  const auto loaded = manifest::load_policy(REPOOL_SOURCE_DIR "/examples/gates/" + folder + "/policy.yaml");
  if (!loaded.diagnostics.empty()) throw Error(folder + ": " + loaded.diagnostics.front().message);
  return loaded.policy.value();
}

Gate example_gate(const std::string& folder, const std::string& name) {
  const auto gates = example_policy(folder).gates;
  const auto gate = std::ranges::find(gates, name, &Gate::name);
  if (gate == gates.end()) throw Error(folder + " has no gate " + name);
  return *gate;
}

ClusterApi& example_cluster() {
  static const Sandbox sandbox;
  static SandboxCluster cluster(sandbox, "examples", 0);
  return cluster;
}

void create_namespace(const std::string& name) {
  example_cluster().post("/api/v1/namespaces", {{"metadata", {{"name", name}}}});
}

std::string answer_to(const GateCall& call, const Pod& pod) {
  const auto cluster = kube::open_cluster(example_cluster().connection(), [] {});
  const auto answer = cluster->gates().call(call, {.pod = pod, .old_pod = pod.name, .old_node = pod.node});
  if (answer.verdict == GateAnswer::Verdict::Yes) return "yes";
  return (answer.verdict == GateAnswer::Verdict::No ? "no: " : "error: ") + answer.text;
}

}  // namespace repool::test
