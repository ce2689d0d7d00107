// Rollouts onto pools whose nodes are Ready and whose pods are not.
#include <algorithm>
#include <csignal>

#include "tests/e2e/commands/login.hpp"
#include "tests/e2e/commands/storage.hpp"

namespace repool::test {
namespace {

// Runs until the log has the phrase, and returns the waits that the status has then.
std::string waits_at(const Project& project, const std::string& phrase) {
  const auto run = project.reconcile_until(phrase);
  run->signal(SIGTERM);
  REQUIRE(run->wait(1min).has_value());
  return project.status().at("waitingFor").dump();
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
  CHECK(waits_at(project, "StatefulSet default/db down: pod default/db-0 keeps crashing") ==
        Containing{"WorkloadDown"});
  CHECK(std::ranges::includes(project.machines(), before));
  CHECK_FALSE(project.is_cordoned(project.node("old", 1)));
  CHECK(revert() == Containing{"deleted pod default/db-0"});

  add_writer(api, {"DaemonSet", "edge", "", "emptyDir: {}"});
  api.wait_ready("edge", 2);
  project.push({bad}, policy);
  CHECK(waits_at(project, "DaemonSet default/edge works on the old nodes") == Containing{"WorkloadDown"});
  CHECK(revert().find("evicted") == std::string::npos);

  kubectl(api, {"delete", "daemonset/edge", "statefulset/db"});
  kubectl(api, {"create", "quota", "full", "--hard=pods=0"});
  REQUIRE(eventually(
      [&] { return api.get("/api/v1/namespaces/default/resourcequotas/full")["status"].contains("used"); }));
  project.push({{"new", 2}});
  CHECK(waits_at(project, "its replacement would be refused") == Containing{"exceeded quota: full"});
  kubectl(api, {"delete", "quota", "full"});
  project.reconcile();
  CHECK(api.count_ready("web") == 1);
}

}  // namespace
}  // namespace repool::test
