// Surge, with Kubernetes' own controllers.
#include <csignal>

#include "sandbox/kubelet/annotations.hpp"
#include "tests/e2e/commands/login.hpp"
#include "tests/e2e/commands/pod_history.hpp"

namespace repool::test {
namespace {

constexpr const char* web_path = "/apis/apps/v1/namespaces/default/deployments/web";

// Its name. It is the only one, and its ReplicaSet has it.
std::string only_web_pod(ClusterApi& api) {
  nlohmann::json pods;
  REQUIRE(eventually([&] {
    pods = api.pods("web");
    return pods.size() == 1 && pods[0]["metadata"]["labels"].contains("pod-template-hash") &&
           pods[0]["metadata"]["ownerReferences"][0]["controller"] == true;
  }));
  return pods[0]["metadata"]["name"];
}

TEST_CASE(
    "S39: one replica under minAvailable: 1 stays up through a bad pool, a kill, a revert and a "
    "replacement") {
  Project project("surge");
  project.push({{"old", 1}});
  project.reconcile();
  auto& api = project.api();
  api.create_deployment({.name = "web", .annotations = {{sandbox::ready_after_annotation, "1s"}}});
  kubectl(api, {"create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=1"});
  api.wait_ready("web", 1);
  PodHistory history(api);
  const auto first = only_web_pod(api);
  const auto generation = api.get(web_path)["metadata"]["generation"];

  project.push({{.name = "bad", .count = 1, .server_type = "crashing"}});
  const Naming stuck{"Deployment default/web", "old pod", "crashing"};
  CHECK(wait_with(project.waits_at(stuck), "ReplacementNotReady").at("message").get<std::string>() == stuck);
  CHECK(api.pods("web").size() == 2);
  project.push({{"old", 1}});
  project.reconcile();
  CHECK(only_web_pod(api) == first);

  project.push({{"new", 1}});
  CHECK(project.run({"plan"}).output.find("web") == std::string::npos);
  project.reconcile();
  CHECK(only_web_pod(api) != first);
  CHECK(history.lowest_ready("web") == 1);
  CHECK(api.get(web_path)["metadata"]["generation"] == generation);

  kubectl(api, {"patch", "pdb/web", "--type=merge",
                R"(--patch={"spec":{"minAvailable":null,"maxUnavailable":0}})"});
  project.push({{"newer", 1}});
  CHECK(project.run({"plan"}).output == Naming{"BudgetNeverAllows", "default/web"});
}

TEST_CASE(
    "S39: `repool drain` leaves no stray pod after Ctrl-C, and none after a kill and the Deployment's "
    "deletion") {
  SandboxCluster cluster(shared_sandbox(), "surge-drain", 2);
  cluster.create_deployment({.name = "web", .annotations = {{sandbox::ready_after_annotation, "2s"}}});
  cluster.wait_ready("web", 1);
  const auto first = only_web_pod(cluster);
  const std::string node = cluster.pods("web")[0]["spec"]["nodeName"];
  // So that the replacement stays Pending.
  kubectl(cluster, {"taint", "nodes", "--all", "full:NoSchedule"});
  const auto interrupt = [&](int signal) {
    auto command = repool_command({"drain", node});
    command.environment["KUBECONFIG"] = cluster.kubeconfig_file();
    Process process(command);
    REQUIRE(eventually([&] { return cluster.pods("web").size() == 2; }));
    process.signal(signal);
    REQUIRE(process.wait(hang_limit));
  };
  interrupt(SIGINT);
  CHECK(only_web_pod(cluster) == first);

  interrupt(SIGKILL);
  CHECK(cluster.count_ready("web") == 1);
  kubectl(cluster, {"delete", "deployment/web"});
  CHECK(eventually([&] { return cluster.pods("web").empty(); }));
}

}  // namespace
}  // namespace repool::test
