#include <algorithm>
#include <csignal>

#include "model/text.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/store/loopback.hpp"
#include "support/http/client.hpp"
#include "tests/e2e/commands/deployed.hpp"
#include "tests/e2e/commands/login.hpp"
#include "tests/e2e/commands/schemas.hpp"

namespace repool::test {
namespace {

const std::string own_pods = "/api/v1/namespaces/repool/pods";
const std::string own_jobs = "/apis/batch/v1/namespaces/repool/jobs";

// The values of each `key=` line.
Lines unit_settings(const std::string& unit, const std::string& key) {
  Lines values;
  for (const auto& line : split(unit, '\n')) {
    if (line.starts_with(key + "=")) values.push_back(line.substr(key.size() + 1));
  }
  return values;
}

// The cluster has the name of fleet.yaml's second.
class DeployFixture {
 public:
  DeployFixture() {
    project_.push({{"old"}});
    project_.reconcile();
    kubectl(api(), {"apply", "--validate=strict", "-f", deploy_example("settings.yaml")});
    // The namespace makes a breach of the restricted level a warning, and `kubectl` takes none.
    const auto accepted = nlohmann::json::parse(kubectl(
        api(),
        {"apply", "--dry-run=server", "--validate=strict", "-o", "json", "-f", deploy_example("cronjob.yaml"),
         "-f", deploy_example("fleet.yaml"), "-f", deploy_example("watch.yaml")}));
    single_ = accepted.at("items").at(0).at("spec").at("jobTemplate").at("spec");
    indexed_ = accepted.at("items").at(1).at("spec").at("jobTemplate").at("spec");
    resident_ = accepted.at("items").at(2).at("spec").at("template");
  }

  void admit_each_pod_and_no_laxer_one() {
    for (auto pod : {single_.at("template"), indexed_.at("template"), resident_}) {
      pod["metadata"]["name"] = "trial";
      api().post(own_pods + "?dryRun=All", pod);
      pod["spec"]["containers"][0].erase("securityContext");
      CHECK(error_of([&] { api().post(own_pods + "?dryRun=All", pod); }) ==
            Containing{R"(violates PodSecurity "restricted)"});
    }
  }

  void run_each_index_of_the_fleet() {
    const auto& pod = indexed_.at("template");
    CHECK(indexed_.at("completions") == pod["spec"]["containers"][0]["args"].size());
    CHECK(indexed_.at("parallelism") == indexed_.at("completions"));
    const auto run_index = [&](const char* index) {
      auto command = container_command(project_, pod);
      command.environment["JOB_COMPLETION_INDEX"] = index;
      return run_process(command, 5min);
    };
    CHECK(run_index("1").output.starts_with("prod-us: Converged"));
    CHECK(run_index("2").errors == Naming{"no cluster", "staging"});
    CHECK(run_index("3").errors == Containing{"no cluster has this index"});
  }

  void answer_the_probes_of_the_deployment() {
    auto pod = resident_;
    auto& container = pod["spec"]["containers"][0];
    const auto port = sandbox::free_port();
    REQUIRE(container["args"].back() == "--listen=:" + container["ports"][0]["containerPort"].dump());
    container["args"].back() = "--listen=127.0.0.1:" + std::to_string(port);
    Process watch(container_command(project_, pod));
    for (const char* probe : {"readinessProbe", "livenessProbe"}) {
      const auto& get = container.at(probe).at("httpGet");
      CHECK(get.at("port") == container["ports"][0]["name"]);
      const http::Request request{.url = "http://127.0.0.1:" + std::to_string(port) +
                                         std::string(get.at("path"))};
      int status = 0;
      eventually([&] {
        error_of([&] { status = http::Client().send(request).status; });
        return status != 0 || watch.wait(0s);
      });
      CHECK_MESSAGE(status == 200, watch.errors());
    }
    watch.signal(SIGTERM);
    CHECK(watch.wait(1min) == 0);
  }

  void run_the_service() const {
    const auto unit = read_file(deploy_example("systemd/repool.service"));
    auto arguments = split(unit_settings(unit, "ExecStart").at(0), ' ');
    arguments.erase(arguments.begin());
    StringMap settings;
    for (const auto& line : unit_settings(unit, "Environment"))
      settings[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
    const auto result = run_process(deployed_command(project_, arguments, settings), 5min);
    CHECK_MESSAGE(result.output.starts_with("prod-us: Converged"), result.errors);
  }

  void be_evicted_by_its_own_drain() {
    const auto old_node = project_.node("old", 1);
    const auto control = project_.node("control", 1);
    cordon(control, true);
    const auto pod = start_job("first");
    REQUIRE(pod["spec"]["nodeName"] == old_node);
    cordon(control, false);
    const auto commit = project_.push({{"new", 1, "ubuntu-24.04"}});
    const auto plan = checked_json(project_.run({"plan", "-o", "json"}).output, "plan");
    CHECK(plan["clusters"][0]["risks"].dump() == "[]");

    Process run(container_command(project_, pod));
    const auto path = own_pods + "/" + std::string(pod["metadata"]["name"]);
    eventually([&] { return api().get(path)["metadata"].contains("deletionTimestamp") || run.wait(0s); },
               5min);
    run.signal(SIGTERM);
    REQUIRE_MESSAGE(run.wait(1s * pod["spec"]["terminationGracePeriodSeconds"].get<int>()) == 0,
                    run.errors());
    CHECK(project_.git({"for-each-ref", "refs/repool"}) == "");
    const auto status = project_.status();
    CHECK(status["observedCommit"] == commit);
    CHECK(status["phase"] == "Waiting");
    CHECK(has_line(project_.run({"history"}).output,
                   Naming{"evicted", "repool/" + std::string(pod["metadata"]["name"])}));
    CHECK(project_.is_cordoned(old_node));

    api().patch(path + "/status", {{"status", {{"phase", "Succeeded"}}}});
    CHECK(eventually([&] { return condition_status(api().get(own_jobs + "/first"), "Complete") == "True"; }));
  }

  void converge_in_the_next_run() {
    const auto pod = start_job("second");
    CHECK(pod["spec"]["nodeName"] == project_.node("control", 1));
    CHECK(run_process(container_command(project_, pod), 5min).output.starts_with("prod-us: Converged"));
    CHECK(project_.machines() == Lines{project_.node("control", 1), project_.node("new", 1)});
  }

 private:
  ClusterApi& api() { return project_.api(); }

  // The scheduler learns of it as late as the controller that turns it into a taint.
  void cordon(const std::string& node, bool cordoned) {
    api().patch(node_path(node), {{"spec", {{"unschedulable", cordoned}}}});
    REQUIRE(eventually([&] {
      return (api().get(node_path(node))["spec"]["taints"].dump() == Containing{"unschedulable"}) == cordoned;
    }));
  }

  // As the CronJob would. The test is the pod's kubelet, so the sandbox must not end the pod when it is
  // evicted.
  nlohmann::json start_job(const std::string& name) {
    auto spec = single_;
    spec["template"]["metadata"]["annotations"][sandbox::stop_after_annotation] = "1h";
    api().post(own_jobs, {{"metadata", {{"name", name}}}, {"spec", spec}});
    nlohmann::json pods;
    REQUIRE(eventually([&] {
      pods = api().get(own_pods + "?labelSelector=job-name%3D" + name)["items"];
      return !pods.empty() && condition_status(pods[0], "Ready") == "True";
    }));
    return pods[0];
  }

  Project project_{"prod-us"};
  nlohmann::json single_;
  nlohmann::json indexed_;
  nlohmann::json resident_;
};

}  // namespace

TEST_CASE(
    "the deployment examples are admitted and run, and a run that evicts itself is one more clean stop") {
  DeployFixture fixture;
  fixture.admit_each_pod_and_no_laxer_one();
  fixture.run_each_index_of_the_fleet();
  fixture.answer_the_probes_of_the_deployment();
  fixture.run_the_service();
  fixture.be_evicted_by_its_own_drain();
  fixture.converge_in_the_next_run();
}

TEST_CASE("systemd finds no fault in the service and its timer, and rates the service as well confined") {
  const TempDir folder;
  auto unit = read_file(deploy_example("systemd/repool.service"));
  const std::string installed = "/usr/bin/repool";
  const auto service =
      folder.write("repool.service", unit.replace(unit.find(installed), installed.size(), REPOOL_PROGRAM));
  const auto timer = folder.write("repool.timer", read_file(deploy_example("systemd/repool.timer")));
  // It exits with 0 after a setting that it cannot read.
  const auto verified = run_process({{"systemd-analyze", "verify", service, timer}}, 2min);
  CHECK(verified.exit_code == 0);
  CHECK(verified.errors + verified.output == "");
  const auto rated =
      run_process({{"systemd-analyze", "security", "--offline=true", "--threshold=20", service}}, 2min);
  CHECK_MESSAGE(rated.exit_code == 0, rated.output, rated.errors);
}

}  // namespace repool::test
