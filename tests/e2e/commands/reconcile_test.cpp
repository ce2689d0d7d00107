#include <csignal>

#include "model/text.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "tests/e2e/commands/pod_history.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"

namespace repool::test {
namespace {

const Naming only_locks{"waiting for operator to remove label"};
const PoolText old_pool{"old", 3};
const PoolText new_pool{"new", 3, "ubuntu-24.04"};

nlohmann::json planned_steps(const Project& project, const Lines& flags = {}) {
  Lines arguments{"plan", "-o", "json"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return checked_json(project.run(arguments).output, "plan").at("clusters").at(0).at("steps");
}

std::string leases(const Project& project) { return project.git({"for-each-ref", "refs/repool"}); }

}  // namespace

TEST_CASE("S6, S7, S11, S13, S15, S16, S27: a pool is replaced past a lock, by pushes alone") {
  Project project("main-job");
  project.push({old_pool});
  project.reconcile();
  auto& api = project.api();
  const StringMap slow{{sandbox::ready_after_annotation, "300ms"}, {sandbox::stop_after_annotation, "300ms"}};
  api.create_deployment({.name = "web", .replicas = 6, .annotations = slow});
  api.create_stateful_set({.name = "db", .replicas = 3, .annotations = slow, .grace_seconds = 77});
  api.create_stateful_set({.name = "queue", .replicas = 4, .annotations = slow});
  api.create_daemon_set({.name = "agent"});
  for (const auto& [app, count] : {std::pair{"web", 6}, {"db", 3}, {"queue", 4}, {"agent", 3}})
    api.wait_ready(app, count);
  api.create_budget("db", 1);
  const auto locked = project.node("old", 2);
  project.set_label(locked, keys::lock, "");
  PodHistory history(api);

  const auto commit = project.push({new_pool}, "force: true");
  const auto steps = planned_steps(project);
  CHECK(steps.size() == 6);
  const auto first = project.reconcile_until(only_locks, {"--detailed-exitcode"});
  CHECK(first->errors() == Containing{"node " + locked + " has upgrade-lock label, skipping drain"});
  CHECK(first->errors().find('\x1b') == std::string::npos);
  first->signal(SIGTERM);
  CHECK(first->wait(1min) == 2);
  CHECK(leases(project).empty());
  CHECK(project.machines() ==
        Lines{project.node("control", 1), steps[0]["node"], steps[1]["node"], steps[2]["node"], locked});
  CHECK_FALSE(project.is_cordoned(locked));
  CHECK(project.status()["phase"] == "Waiting");
  CHECK(project.status()["waitingFor"][0]["command"] ==
        "kubectl label node " + locked + " claudie.io/upgrade-lock-");
  CHECK(planned_steps(project, {"--offline"}) == planned_steps(project));

  const auto waiting_tip = project.git({"rev-parse", "repool/status"});
  const auto second = project.reconcile_until(only_locks);
  CHECK(project.git({"rev-parse", "repool/status"}) == waiting_tip);
  project.set_label(locked, keys::lock, nullptr);
  CHECK(second->wait(3min) == 0);
  CHECK(project.status()["phase"] == "Converged");
  CHECK(project.status()["observedCommit"] == commit);
  CHECK(api.get("/api/v1/nodes")["items"].size() == 4);
  CHECK(project.machines().size() == 4);

  for (const auto& [app, count] : {std::pair{"web", 6}, {"db", 3}, {"queue", 4}}) {
    CHECK(history.departures(app).size() == count);
    CHECK(history.lowest_ready(app) == count - 1);
  }
  CHECK(history.grace_seconds("db-0") == 77);

  const auto refs = project.git({"for-each-ref"});
  project.reconcile();
  CHECK(project.git({"for-each-ref"}) == refs);
  CHECK(project.git({"log", "-1", "repool/status"}) ==
        Containing{"Source-Author: A Tester <tester@example.com>"});
  CHECK(project.git({"rev-parse", "main"}) == commit);
}

TEST_CASE(
    "S1, S2, S27: bad input, a forbidden change or a rejected push changes nothing; allowDestroy does") {
  Project project("guarded");
  project.push({{"web", 1}});
  project.reconcile();
  const auto machines = project.machines();
  const auto good = manifest_text("guarded", {{"web", 1}});
  const auto without_cluster = good.substr(0, good.find("  kubernetes:"));
  for (const auto& bad :
       {std::string(), good.substr(0, good.find("          compute:")), good + "\t[", without_cluster,
        manifest_text("guarded", {{"web", 1, "debian-12"}}), manifest_text("guarded", {})}) {
    CAPTURE(bad);
    const auto commit = project.push_text(bad);
    CHECK(project.run({"reconcile"}).exit_code == 3);
    CHECK(project.status()["phase"] == "Refused");
    CHECK(project.status()["observedCommit"] == commit);
  }
  project.push({{"other", 1}});
  CHECK(project.run({"reconcile", "--ref", "no-such-branch"}).exit_code == 1);
  CHECK(project.run({"reconcile", "--path", "no-such-folder"}).exit_code != 0);

  const auto hook = project.remote() / "hooks/update";
  std::filesystem::create_directories(hook.parent_path());
  write_file(hook, "#!/bin/sh\n[ \"$1\" != refs/heads/repool/status ] || { echo frozen; exit 1; }\n");
  std::filesystem::permissions(hook, std::filesystem::perms::owner_all);
  const auto rejected = project.run({"reconcile"});
  CHECK(rejected.exit_code == 1);
  CHECK(rejected.errors == Containing{"frozen"});
  CHECK(leases(project).empty());
  std::filesystem::remove(hook);
  CHECK(project.machines() == machines);
  CHECK_FALSE(project.is_cordoned(project.node("web", 1)));

  const auto allowing = manifest_text("guarded", {}, "allowDestroy: [guarded]");
  project.push_text(allowing.substr(0, allowing.find("  kubernetes:")));
  project.reconcile();
  CHECK(project.machines() == Lines{});
  CHECK(project.run({"status"}).output == "No cluster has a status yet.\n");
}

TEST_CASE("S4, S9, S10, S14: a broken pool and a stuck drain wait, and a revert gives the old nodes back") {
  Project project("reverts");
  project.push({{"old", 1, "ubuntu-22.04", "cpx22", "labels: {tier: web, gone: '1'}"}});
  project.reconcile();
  auto& api = project.api();
  const auto node = project.node("old", 1);
  api.create_stateful_set({.name = "db"});
  api.wait_ready("db", 1);
  api.create_budget("db", 0, "keep-db");
  project.set_label(node, "theirs", "1");
  const nlohmann::json their_taints = {{{"key", "theirs"}, {"effect", "PreferNoSchedule"}}};
  api.patch(node_path(node), {{"spec", {{"taints", their_taints}}}});

  // Or the rollout would be refused before it could get stuck.
  const std::string accepted = "acceptRisks: [BudgetNeverAllows]";
  project.push({{"new", 1, "ubuntu-24.04", "broken-type"}}, accepted);
  const auto stuck = project.reconcile_until(Naming{"not Ready"});
  CHECK_FALSE(project.is_cordoned(node));
  stuck->signal(SIGINT);
  CHECK(stuck->wait(1min) == 0);
  CHECK(wait_with(project.status().at("waitingFor"), "NodeNotReady").at("node") == project.node("new", 1));

  project.push({{"new", 1, "ubuntu-24.04"}}, accepted + ", drain: {timeout: 1s}");
  const auto held =
      project.reconcile_until(Naming{node, "1s", "default/db-0", "PodDisruptionBudget default/keep-db"});
  CHECK(project.comes_to_have_event(node, "DrainTimedOut"));
  CHECK(project.is_cordoned(node));

  // The run that is waiting takes the revert up by itself.
  project.push({{"old", 1, "ubuntu-22.04", "cpx22", "labels: {tier: api}"}});
  CHECK(held->wait(3min) == 0);
  CHECK(project.machines() == Lines{project.node("control", 1), node});
  const auto after = api.get(node_path(node));
  CHECK_FALSE(project.is_cordoned(node));
  CHECK(after["metadata"]["labels"]["tier"] == "api");
  CHECK(after["metadata"]["labels"]["theirs"] == "1");
  CHECK_FALSE(after["metadata"]["labels"].contains("gone"));
  CHECK(eventually([&] { return api.get(node_path(node))["spec"]["taints"] == their_taints; }));
  CHECK(api.count_ready("db") == 1);
}

TEST_CASE("S25, S28: runs that are killed, and runs that race, leave exactly the machines that are wanted") {
  Project project("crashes");
  project.push({old_pool});
  const Lines short_lease{"--lease-ttl", "4s"};
  project.reconcile_until(Naming{"created machine"}, short_lease)->kill();
  project.reconcile();
  CHECK(project.machines().size() == 4);
  project.api().create_stateful_set(
      {.name = "db", .replicas = 3, .annotations = {{sandbox::ready_after_annotation, "500ms"}}});
  project.api().wait_ready("db", 3);
  PodHistory history(project.api());

  project.push({new_pool});
  for (const char* moment : {"created machine", "evicted pod"})
    project.reconcile_until(Naming{moment}, short_lease)->kill();
  Process one(project.command({"reconcile"}));
  Process other(project.command({"reconcile"}));
  CHECK(one.wait(3min) == 0);
  CHECK(other.wait(3min) == 0);
  CHECK((one.errors() == Containing{"deleted machine"}) != (other.errors() == Containing{"deleted machine"}));
  CHECK(project.machines() == Lines{project.node("control", 1), project.node("new", 1),
                                    project.node("new", 2), project.node("new", 3)});
  CHECK(project.api().get("/api/v1/nodes")["items"].size() == 4);
  CHECK(history.lowest_ready("db") == 2);
}

TEST_CASE("drift is repaired, a lost status is rebuilt, and a sandbox's status is never a real cluster's") {
  Project project("drift");
  project.push({old_pool}, "deadAfter: 1s");
  project.reconcile();
  const auto machines = project.machines();
  const auto uid = [&](const std::string& node) {
    return project.api().get(node_path(node))["metadata"]["uid"];
  };
  for (const bool dead : {false, true}) {
    const auto node = project.node("old", 2);
    const auto before = uid(node);
    dead ? project.api().set_unreachable(node, true) : project.api().remove(node_path(node));
    project.reconcile();
    CHECK(uid(node) != before);
  }
  CHECK(has_line(project.git({"log", "repool/status"}), Naming{"powered off", project.node("old", 2)}));
  project.git({"branch", "-D", "repool/status"});
  CHECK(planned_steps(project).empty());
  project.reconcile();
  CHECK(project.machines() == machines);

  const TempDir cache;
  const auto real = [&](Lines arguments) {
    arguments.insert(arguments.end(), {"--repo", project.remote(), "--cache-dir", cache.path()});
    return repool(arguments);
  };
  CHECK(checked_json(real({"status", "-o", "json"}).output, "status").at("clusters").empty());
  CHECK(real({"reconcile"}).exit_code == 3);
  CHECK(project.status()["phase"] == "Converged");
}

}  // namespace repool::test
