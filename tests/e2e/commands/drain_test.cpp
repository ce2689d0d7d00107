#include <csignal>

#include "model/text.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "tests/e2e/commands/pod_history.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

// Two nodes that no manifest knows of. The pods of `app` all start on the first, and can move to the second.
class DrainFixture {
 public:
  DrainFixture() : node(cluster().add_node().identity.name) {
    cluster().clear_workloads();
    cordon_spare(true);
    // The scheduler learns of the cordon as late as the controller that turns it into a taint.
    REQUIRE(eventually([] {
      return cluster().get(node_path("plain-node-1"))["spec"]["taints"].dump() == Containing{"unschedulable"};
    }));
  }
  ~DrainFixture() {
    error_of([&] { cluster().remove(node_path(node)); });
  }

  static SandboxCluster& cluster() {
    static SandboxCluster shared(shared_sandbox(), "plain", 1);
    return shared;
  }
  static void cordon_spare(bool cordon) {
    cluster().patch(node_path("plain-node-1"), {{"spec", {{"unschedulable", cordon}}}});
  }

  Command drain(const Lines& flags = {}) const {
    cordon_spare(false);
    auto command = repool_command({"drain", node});
    command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
    command.environment["KUBECONFIG"] = cluster().kubeconfig_file();
    return command;
  }

  // What an interrupted drain reports once a line of its log has these names.
  nlohmann::json result_once(const Naming& names, Lines flags = {}) const {
    flags.insert(flags.end(), {"-o", "json"});
    Process process(drain(flags));
    eventually([&] { return has_line(process.errors(), names) || process.wait(0s); });
    process.signal(SIGINT);
    CHECK(process.wait(1min) == 1);
    std::string output(4096, '\0');
    output.resize(process.read(output.data(), output.size(), 1min));
    return nlohmann::json::parse(output);
  }

  std::string node;
};

}  // namespace

TEST_CASE(
    "S12, S15: a drain returns once the node is empty, having moved a StatefulSet one by one from the top") {
  const DrainFixture fixture;
  auto& api = DrainFixture::cluster();
  api.create_stateful_set(
      {.name = "db", .replicas = 3, .annotations = {{sandbox::stop_after_annotation, "400ms"}}});
  api.wait_ready("db", 3);
  PodHistory history(api);
  const auto result = run_process(fixture.drain(), 3min);
  CHECK(result.exit_code == 0);
  CHECK(result.output == fixture.node + ": drained\n");
  CHECK(api.get("/api/v1/pods?fieldSelector=spec.nodeName%3D" + fixture.node)["items"].empty());
  eventually([&] { return history.departures("db").size() >= 3; });
  CHECK(history.departures("db") == Lines{"db-2", "db-1", "db-0"});
  CHECK(history.lowest_ready("db") == 2);
}

TEST_CASE("S16: a pod with no controller, and one under two budgets, are named as such") {
  const DrainFixture fixture;
  auto& api = DrainFixture::cluster();
  api.create_pod({.name = "scratch"});
  api.create_stateful_set({.name = "db"});
  api.wait_ready("scratch", 1);
  api.wait_ready("db", 1);
  for (const char* budget : {"one", "two"}) api.create_budget("db", 1, budget);
  const Naming unmanaged{"default/scratch", "no controller"};
  const auto wait = wait_with(fixture.result_once(unmanaged).at("waitingFor"), "Draining");
  CHECK(wait.at("node") == fixture.node);
  const auto obstacles = replace_all(wait.at("message").get<std::string>(), "; ", "\n");
  INFO(obstacles);
  CHECK(has_line(obstacles, Naming{"default/db-0", "PodDisruptionBudget", "one, two"}));
  CHECK(has_line(obstacles, unmanaged));

  api.remove("/apis/policy/v1/namespaces/default/poddisruptionbudgets/two");
  CHECK(run_process(fixture.drain({"--allow-unmanaged-pods"}), 3min).exit_code == 0);
  CHECK_FALSE(api.exists(pod_path("scratch")));
}

TEST_CASE(
    "a drain takes a policy's gates, and its settings unless flags give them, but never deletes the node") {
  const DrainFixture fixture;
  auto& api = DrainFixture::cluster();
  api.create_pod({.name = "scratch"});
  api.create_stateful_set({.name = "db"});
  api.wait_ready("scratch", 1);
  api.wait_ready("db", 1);
  const TempDir folder;
  const auto policy = folder.write("policy.yaml", policy_text(R"(
    drain: {timeout: 1s, onTimeout: DeleteNode, allowUnmanagedPods: true},
    gates: [{name: db, selector: {matchLabels: {app: db}}, interval: 1s,
             until: {object: {apiVersion: v1, kind: Pod, name: "{pod}", field: {path: .metadata.labels.safe, equals: now}}}}]
  )"));
  const auto timed_out =
      run_process(fixture.drain({"--policy", policy, "--allow-unmanaged-pods=false"}), 3min);
  CHECK(timed_out.exit_code == 1);
  CHECK(api.count_ready("scratch") == 1);

  const auto held =
      fixture.result_once(Naming{"gate db", "until", "no"}, {"--policy", policy, "--timeout", "3m"});
  CHECK(held.at("gates").at(0).at("stage") == "until");
  CHECK(held.at("gates").at(0).at("pod") == "default/db-0");
  CHECK(held.at("gates").at(0).at("answer").get<std::string>().starts_with("no"));
  CHECK(api.pods("db").at(0)["spec"]["nodeName"] == fixture.node);

  const Lines end_gates{"drain",        "--policy",           policy, "--timeout", "3m",
                        "--kubeconfig", api.kubeconfig_file()};
  CHECK(repool(end_gates).exit_code == 1);
  api.patch(node_path(fixture.node), {{"spec", {{"unschedulable", false}}}});
  CHECK(repool(end_gates).exit_code == 0);

  api.patch(pod_path("db-0"), {{"metadata", {{"labels", {{"safe", "now"}}}}}});
  const auto result = run_process(fixture.drain({"--policy", policy, "--timeout", "3m", "-o", "json"}), 4min);
  CHECK_MESSAGE(result.exit_code == 0, result.errors);
  CHECK(nlohmann::json::parse(result.output).at("gates").empty());
  CHECK(api.pods("db").at(0)["spec"]["nodeName"] != fixture.node);
  CHECK_FALSE(api.exists(pod_path("scratch")));
}

TEST_CASE("S17: a pod stuck in Terminating blocks on a Ready node, and is given up on an unreachable one") {
  const DrainFixture fixture;
  auto& api = DrainFixture::cluster();
  api.create_deployment({.name = "stuck", .grace_seconds = 1});
  api.wait_ready("stuck", 1);
  const std::string name = api.pods("stuck")[0]["metadata"]["name"];
  const auto pod = pod_path(name);
  api.patch(pod, {{"metadata", {{"finalizers", {"example.com/hold"}}}}});
  Process process(fixture.drain({"--unreachable-timeout", "1s"}));
  CHECK(eventually([&] {
    return has_line(process.errors(), Naming{"default/" + name, "grace period", "example.com/hold"});
  }));
  api.set_unreachable(fixture.node, true);
  CHECK(process.wait(2min) == 0);
  api.patch(pod, {{"metadata", {{"finalizers", nullptr}}}});
}

TEST_CASE("a terminal shows a live line for each node, in colour unless NO_COLOR is set") {
  const DrainFixture fixture;
  DrainFixture::cluster().patch(node_path(fixture.node), {{"metadata", {{"labels", {{keys::lock, "yes"}}}}}});
  const auto on_terminal = [&](const std::optional<std::string>& no_colour) {
    auto command = fixture.drain({"--timeout", "0"});
    for (auto& word : command.arguments) word = shell_word(word);
    command.arguments = {"script",   "--quiet", "--return", "--command", join(command.arguments, " "),
                         "/dev/null"};
    command.environment.insert({{"TERM", "xterm"}, {"SHELL", "/bin/sh"}, {"NO_COLOR", no_colour}});
    const auto result = run_process(command, 1min);
    CHECK(result.exit_code == 1);
    return result.output;
  };
  CHECK(on_terminal(std::nullopt) == Containing{"\x1b[31m- " + fixture.node + "\x1b[0m"});
  const auto plain = on_terminal("1");
  CHECK(plain == Containing{"  - " + fixture.node + "  locked"});
  CHECK(plain.find("\x1b[0m") == std::string::npos);
}

}  // namespace repool::test
