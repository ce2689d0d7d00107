#include <algorithm>

#include "sandbox/kubelet/annotations.hpp"
#include "tests/e2e/commands/storage.hpp"

namespace repool::test {
namespace {

// One stage wants it in the log, so that its absence in another means something.
constexpr const char* dead_node = "dead node";

// Ten nodes, so that a whole pool is less than a third. A cluster takes long to start, so the stages share
// one.
class RepairFixture {
 public:
  RepairFixture() {
    project_.push(pools_);
    project_.reconcile();
  }

  void distrust_the_runners_clock() {
    const auto before = machine_ids();
    const auto node = project_.node("web", 1);
    project_.api().set_unreachable(node, true);
    auto command = project_.command({"reconcile", "--timeout", "2s"});
    command.arguments.insert(command.arguments.begin(), {"faketime", "--exclude-monotonic", "-f", "+11m"});
    const auto result = run_process(command, 5min);
    INFO(result.errors);
    CHECK(result.exit_code == 0);
    CHECK(result.errors != Naming{dead_node});
    CHECK(project_.events(node) == Lines{"Joined"});
    CHECK(reasons() == Lines{"NodeNotReady"});
    CHECK(machine_ids() == before);
    project_.api().set_unreachable(node, false);
  }

  void restart_first() {
    const auto before = machine_ids();
    project_.push(pools_, "deadAfter: 3s");
    break_node("web", 1, sandbox::kubelet_stopped_annotation);
    break_node("web", 2, sandbox::hung_annotation);
    const auto log = project_.reconcile();
    INFO(log);
    CHECK(project_.comes_to_have_event(project_.node("web", 1), "KubeletRestarted"));
    CHECK(has_line(log, Naming{"kubelet", dead_node, project_.node("web", 1)}));
    CHECK(project_.comes_to_have_event(project_.node("web", 2), "Rebooting"));
    CHECK(has_line(log, Naming{"power-cycled", dead_node, project_.node("web", 2)}));
    CHECK(machine_ids() == before);
  }

  void replace_one_at_a_time() {
    project_.push(pools_, "deadAfter: 1s, repairs: None");
    const Lines dead{project_.node("web", 4), project_.node("web", 3)};
    for (const auto& node : dead) project_.api().set_unreachable(node, true);
    wait_with(project_.waits_at(Naming{"dead", "repairs"}), "NodeNotReady");

    project_.push(pools_, "deadAfter: 1s");
    const auto log = project_.reconcile();
    INFO(log);
    const auto [first, second] = std::minmax(dead[0], dead[1], [&](const auto& one, const auto& other) {
      return find_line(log, Naming{"deleted machine", one}) <
             find_line(log, Naming{"deleted machine", other});
    });
    REQUIRE(has_line(log, Naming{"powered off", second}));
    CHECK(find_line(log, Naming{"joined", first}) < find_line(log, Naming{"powered off", second}));
  }

  void keep_storage_nodes() {
    const auto before = machine_ids();
    add_writer(project_.api(), {"StatefulSet", "db", project_.node("db", 1), "hostPath: {path: /srv/db}"});
    for (const int ordinal : {1, 2, 3}) project_.api().set_unreachable(project_.node("db", ordinal), true);
    wait_with(project_.waits_at(Naming{"3 of the 3", "pool db"}), "TooManyDead");

    for (const int ordinal : {2, 3}) project_.api().set_unreachable(project_.node("db", ordinal), false);
    // Only the remedy for a machine that is out of reach speaks of its console.
    project_.waits_at(Naming{project_.node("db", 1), "console"});
    CHECK(reasons() == Lines{"LocalVolume"});
    CHECK(machine_ids() == before);
    project_.api().set_unreachable(project_.node("db", 1), false);
  }

  void remember_a_pod_that_went_unseen() {
    const auto before = machine_ids();
    auto& api = project_.api();
    const auto node = project_.node("db", 2);
    add_writer(api, {"Deployment", "files", node, "hostPath: {path: /srv/files}"});
    api.wait_node(project_.node("db", 1), "True");
    project_.reconcile();
    api.set_unreachable(node, true);
    api.remove("/apis/apps/v1/namespaces/default/deployments/files");
    api.remove("/api/v1/namespaces/default/pods?labelSelector=app%3Dfiles&gracePeriodSeconds=0");
    const auto waits = project_.waits_at(Naming{"Deployment default/files", "left in", "/srv/files"});
    CHECK(wait_with(waits, "LocalVolume").at("node") == node);
    CHECK(machine_ids() == before);
    api.set_unreachable(node, false);
  }

  void keep_the_size_of_an_autoscaled_pool() {
    auto manifest = manifest_text("repairs", pools_, "deadAfter: 1s");
    const std::string fixed = "count: 6";
    project_.push_text(manifest.replace(manifest.find(fixed), fixed.size(), "autoscaler: {min: 1, max: 6}"));
    const auto machines = project_.machines();
    project_.api().set_unreachable(project_.node("web", 6), true);
    CHECK(project_.reconcile() == Containing{"deleted machine"});
    CHECK(project_.machines() == machines);
  }

  void restart_an_outgoing_node_for_its_data() {
    const auto node = project_.node("db", 1);
    break_node("db", 1, sandbox::kubelet_stopped_annotation);
    project_.push({pools_[1]}, "deadAfter: 1s");
    project_.waits_at(Naming{"kubelet", dead_node, node});
    project_.api().wait_node(node, "True");
  }

 private:
  // As the kubelets report them. A machine that is made again has its old name.
  Lines machine_ids() {
    Lines ids;
    const auto nodes = project_.api().get("/api/v1/nodes");
    for (const auto& node : nodes.at("items")) ids.push_back(node["status"]["nodeInfo"]["machineID"]);
    return ids;
  }

  Lines reasons() const {
    Lines found;
    const auto status = project_.status();
    for (const auto& wait : status.at("waitingFor")) found.push_back(wait.at("reason"));
    return found;
  }

  void break_node(const std::string& pool, int ordinal, const char* annotation) {
    const auto node = project_.node(pool, ordinal);
    project_.api().patch(node_path(node), {{"metadata", {{"annotations", {{annotation, "yes"}}}}}});
    project_.api().wait_node(node, "Unknown");
  }

  Project project_{"repairs"};
  std::vector<PoolText> pools_{{"db", 3}, {"web", 6}};
};

TEST_CASE(
    "S33, S34: repairs restart first, replace one at a time, and spare data and a pool that has failed") {
  RepairFixture fixture;
  fixture.distrust_the_runners_clock();
  fixture.restart_first();
  fixture.replace_one_at_a_time();
  fixture.keep_storage_nodes();
  fixture.remember_a_pod_that_went_unseen();
  fixture.keep_the_size_of_an_autoscaled_pool();
  fixture.restart_an_outgoing_node_for_its_data();
}

}  // namespace
}  // namespace repool::test
