// Rollouts onto pools whose nodes are Ready and whose pods are not.
#include <algorithm>

#include "tests/e2e/commands/login.hpp"
#include "tests/e2e/commands/storage.hpp"

namespace repool::test {
namespace {

// Runs until a line of the log has these names, and returns the message of the wait that has this reason
// then.
std::string wait_at(const Project& project, const Naming& names, const std::string& reason) {
  return wait_with(project.waits_at(names), reason).at("message");
}

TEST_CASE("S37, S10, S4: a bad pool stops the rollout and says why, and a revert brings the pods back") {
  Project project("serving");
  const PoolText old{"old", 2};
  const PoolText bad{.name = "bad", .count = 2, .server_type = "crashing"};
  project.push({old});
  project.reconcile();
  auto& api = project.api();
  const auto before = project.machines();
  kubectl(api, {"cordon", project.node("old", 1)});
  add_writer(api, {"StatefulSet", "db", "", "emptyDir: {}"});
  kubectl(api, {"uncordon", project.node("old", 1)});
  add_writer(api, {"Deployment", "web", "", "emptyDir: {}"});
  kubectl(api, {"create", "poddisruptionbudget", "db", "--selector=app=db", "--max-unavailable=1"});
  const auto policy = add_open_gate(api, "db", "interval: 1s");
  const auto revert = [&] {
    project.push({old}, policy);
    auto log = project.reconcile();
    CHECK(project.machines() == before);
    api.wait_ready("db", 1);
    api.wait_ready("web", 1);
    return log;
  };

  project.push({bad}, policy);
  const Naming db_down{"StatefulSet default/db", "down", "default/db-0", "crashing"};
  CHECK(wait_at(project, db_down, "WorkloadDown") == db_down);
  CHECK(std::ranges::includes(project.machines(), before));
  CHECK_FALSE(project.is_cordoned(project.node("old", 1)));
  CHECK(has_line(revert(), Naming{"deleted pod", "default/db-0"}));

  add_writer(api, {"DaemonSet", "edge", "", "emptyDir: {}"});
  api.wait_ready("edge", 2);
  project.push({bad}, policy);
  const Naming edge_down{"DaemonSet default/edge", "old nodes"};
  CHECK(wait_at(project, edge_down, "WorkloadDown") == edge_down);
  const auto pods = [&] {
    Lines uids;
    for (const char* app : {"db", "web"}) uids.push_back(api.pods(app).at(0)["metadata"]["uid"]);
    return uids;
  };
  const auto pods_before = pods();
  revert();
  CHECK(pods() == pods_before);

  kubectl(api, {"delete", "daemonset/edge", "statefulset/db"});
  kubectl(api, {"create", "quota", "full", "--hard=pods=0"});
  REQUIRE(eventually(
      [&] { return api.get("/api/v1/namespaces/default/resourcequotas/full")["status"].contains("used"); }));
  project.push({{"new", 2}});
  CHECK(wait_at(project, Naming{"draining", "replacement", "refused"}, "ReplacementRefused") ==
        Containing{"exceeded quota: full"});
  kubectl(api, {"delete", "quota", "full"});
  project.reconcile();
  CHECK(api.count_ready("web") == 1);
}

}  // namespace
}  // namespace repool::test
