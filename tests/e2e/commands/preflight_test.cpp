#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "model/text.hpp"
#include "tests/e2e/commands/login.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/integration/forge/stand_ins/stand_in.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

constexpr const char* known_risks_text = R"(apiVersion: repool.dev/v1
kind: KnownRisks
risks:
  - {name: OldDriver, to: ">=1.34", message: The driver does not start., remedy: Upgrade the driver.}
)";

constexpr const char* gates_text = R"(gates: [
  {name: db, selector: {matchLabels: {app: db}}, interval: 1s,
   start: {object: {apiVersion: v1, kind: ConfigMap, name: db, patch: {data: {started: "{pod} on {node}"}}}},
   until: {object: {apiVersion: v1, kind: ConfigMap, name: db, field: {path: .data.state, equals: safe}}},
   finish: {object: {apiVersion: v1, kind: ConfigMap, name: db, patch: {data: {finished: "{pod} on {node}"}}}}},
  {name: queue, selector: {matchLabels: {app: queue}}, interval: 1s,
   start: {http: {method: POST, url: "SERVER/start/{pod}"}},
   until: {http: {url: "SERVER/state/{pod}", field: {path: .sessions, equals: 0}}},
   finish: {http: {method: POST, url: "SERVER/finish/{pod}"}}}])";

// Null if the list has none of that name.
nlohmann::json entry_named(const nlohmann::json& list, const std::string& name) {
  const auto entry =
      std::find_if(list.begin(), list.end(), [&](const auto& item) { return item.at("name") == name; });
  return entry == list.end() ? nlohmann::json() : *entry;
}

nlohmann::json only_cluster(const ProcessResult& result, int exit_code) {
  INFO(result.errors, result.output);
  REQUIRE(result.exit_code == exit_code);
  return checked_json(result.output, "plan").at("clusters").at(0);
}

// A ServiceAccount that is bound to the example's ClusterRole and to nothing else.
class Auditor {
 public:
  explicit Auditor(ClusterApi& api) : api_(api) {
    kubectl(api, {"create", "--validate=false", "-f", deploy_example("preflight-rbac.yaml")});
    login_.emplace(api, "repool-preflight");
  }

  ProcessResult preflight(Lines flags) const {
    flags.insert(flags.begin(), "preflight");
    return login_->run(flags);
  }

  void lose_right_to(const std::string& resource) {
    const std::string role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/repool-preflight";
    auto rules = nlohmann::json::array();
    const auto before = api_.get(role);
    for (const auto& rule : before.at("rules")) {
      if (rule.dump().find(resource) == std::string::npos) rules.push_back(rule);
    }
    api_.patch(role, {{"rules", rules}});
  }

 private:
  ClusterApi& api_;
  std::optional<Login> login_;
};

// A cluster takes long to start, so the stages share one.
class PreflightFixture {
 public:
  PreflightFixture() {
    project_.write("known-risks.yaml", known_risks_text);
    project_.push({{"old"}}, "knownRisks: known-risks.yaml", {.version = "1.32.9"});
    CHECK(has_line(project_.run({"preflight"}).output, Naming{"NotChecked", "no control plane"}));
    project_.reconcile();
    machines_ = project_.machines();
  }

  void report_each_hop() const {
    const auto refs = project_.git({"for-each-ref"});
    const auto cluster = only_cluster(project_.run({"preflight", "--to", "1.34", "-o", "json"}), 3);
    CHECK(cluster["conditionalUpdates"] == R"([{"version": "v1.33", "riskNames": ["ApiDowntime"]},
                                               {"version": "v1.34.0", "riskNames": ["ApiDowntime", "OldDriver"]}])"_json);
    const auto text = project_.run({"preflight", "--to", "v1.34.3"}).output;
    CHECK(find_line(text, Naming{"Preflight", "1 blocker"}) == 0);
    const auto risk =
        find_line(text, Naming{"blocker", "OldDriver", "v1.34.3", "The driver does not start."});
    REQUIRE(risk != std::string::npos);
    CHECK(find_line(text, Naming{"remedy", "Upgrade the driver."}) == risk + 1);
    CHECK(project_.run({"preflight", "--to", "1.33.4"}).exit_code == 0);
    CHECK(project_.git({"for-each-ref"}) == refs);
  }

  void only_check_in_the_mode_preflight() {
    project_.api().create_deployment({.name = "web", .node_selector = {{keys::pool, "old"}}});
    project_.api().wait_ready("web", 1);
    push_update("mode: Preflight");
    CHECK(find_line(project_.run({"plan"}).output, Naming{"Preflight only", "refused", "1 blocker"}) == 0);
    CHECK(only_cluster(project_.run({"plan", "-o", "json"}), 0)["checksOnly"] == true);
    CHECK(project_.run({"preflight"}).exit_code == 3);

    const ForgeStandIn forge("github");
    const auto settings = forge.settings();
    auto command = project_.command({"reconcile", "--commit-status", "--forge", "github", "--forge-url",
                                     settings.api_url, "--forge-project", settings.project});
    command.environment["REPOOL_FORGE_TOKEN"] = settings.token;
    const auto first = run_process(command, 5min);
    CHECK(first.exit_code == 0);
    CHECK(first.errors != refusal_);
    CHECK(forge.content().statuses.at(0).description.starts_with("Preflight only"));
    const auto status = project_.status();
    CHECK(status["phase"] == "Waiting");
    CHECK(status["conditionalUpdates"].at(0)["version"] == "v1.33.4");
    CHECK(status["conditionalUpdates"].at(0)["riskNames"].dump() == Containing{"NowhereToGo"});
    CHECK(entry_named(status["conditionalUpdateRisks"], "NowhereToGo")["severity"] == "blocker");
    const auto refs = project_.git({"for-each-ref"});
    CHECK(project_.run({"reconcile", "--detailed-exitcode"}).exit_code == 2);
    CHECK(project_.git({"for-each-ref"}) == refs);
    check_unchanged();
  }

  void refuse_a_selector_on_the_old_pool() {
    push_update("");
    for (const char* command : {"plan", "preflight"}) {
      const auto risk =
          entry_named(only_cluster(project_.run({command, "-o", "json"}), 3)["risks"], "NowhereToGo");
      CHECK(risk.at("objects") == nlohmann::json::array({"Deployment default/web"}));
      CHECK(risk.at("message").get<std::string>() == Containing{keys::pool});
      CHECK(project_.run({command, "-o", "markdown"}).output ==
            Containing{"**Blockers**\n\n- **NowhereToGo**"});
    }
    const auto refused = project_.run({"reconcile"});
    CHECK(refused.exit_code == 3);
    CHECK(refused.errors == refusal_);
    CHECK(project_.status()["phase"] == "Refused");
    check_unchanged();
  }

  void start_once_it_is_accepted_and_the_mode_is_gone() {
    push_update("mode: Preflight, acceptRisks: [NowhereToGo]");
    CHECK(project_.run({"reconcile"}).exit_code == 0);
    CHECK(project_.status()["acceptedRisks"].empty());
    check_unchanged();

    const std::string pod = project_.api().pods("web").at(0)["metadata"]["name"];
    const auto commit = push_update("acceptRisks: [NowhereToGo]");
    const auto run = project_.reconcile_until(Naming{"evicted pod", "default/" + pod});
    project_.api().clear_workloads();
    CHECK(run->wait(3min) == 0);
    const auto status = project_.status();
    CHECK(status["phase"] == "Converged");
    CHECK(status["version"] == "v1.33.4");
    CHECK(status["conditionalUpdates"].empty());
    CHECK(status["acceptedRisks"] == nlohmann::json::array({{{"name", "NowhereToGo"},
                                                             {"by", "acceptRisks"},
                                                             {"commit", commit},
                                                             {"author", "A Tester <tester@example.com>"}}}));
  }

  void hold_a_rollout_at_its_gates() {
    auto& api = project_.api();
    std::atomic<int> sessions = 7;
    const HttpServer queue([&](Exchange& exchange) {
      exchange.reply(200, fmt::format(R"({{"sessions": {}}})", sessions.load()));
    });
    const std::string maps = "/api/v1/namespaces/default/configmaps";
    api.post(maps, {{"metadata", {{"name", "db"}}}, {"data", {{"state", "behind"}}}});
    for (const char* app : {"db", "queue"}) api.create_stateful_set({.name = app});
    for (const char* app : {"db", "queue"}) api.wait_ready(app, 1);
    const auto old_node = project_.node("new", 1);
    std::string gates = gates_text;
    while (gates == Containing{"SERVER"}) gates.replace(gates.find("SERVER"), 6, queue.url());
    project_.push({{"next"}}, gates, {.version = "1.33.4"});
    CHECK(project_.run({"plan"}).exit_code == 0);
    CHECK(queue.requests().empty());

    const auto held = project_.reconcile_until(Naming{"gate db", "until", "no"});
    REQUIRE(eventually([&] { return has_line(held->errors(), Naming{"gate queue", "until", "no"}); }));
    held->signal(SIGTERM);
    CHECK(held->wait(1min) == 0);
    const auto open = project_.status()["gates"];
    CHECK(entry_named(open, "db").at("answer").get<std::string>() == Containing{"behind"});
    CHECK(entry_named(open, "queue").at("answer").get<std::string>() == Containing{"7"});
    for (const std::string app : {"db", "queue"}) {
      const auto gate = entry_named(open, app);
      CHECK(gate.at("pod") == "default/" + app + "-0");
      CHECK(gate.at("node") == old_node);
      CHECK(gate.at("stage") == "until");
      CHECK(gate.at("answer").get<std::string>().starts_with("no"));
    }
    const auto text = project_.run({"status"}).output;
    // The wait names the same things, but has no line for the answer.
    const auto answer = find_line(text, Naming{"answer", "no", "behind"});
    REQUIRE_MESSAGE(answer != std::string::npos, text);
    CHECK(split(text, '\n').at(answer - 1) == Naming{"gate db", "default/db-0", old_node, "until"});
    CHECK(api.get(maps + "/db")["data"] ==
          nlohmann::json{{"state", "behind"}, {"started", "db-0 on " + old_node}});
    for (const char* app : {"db", "queue"}) CHECK(api.pods(app).at(0)["spec"]["nodeName"] == old_node);

    api.patch(maps + "/db", {{"data", {{"state", "safe"}}}});
    sessions = 0;
    project_.reconcile();
    CHECK(api.get(maps + "/db")["data"]["finished"] == "db-0 on " + project_.node("next", 1));
    Lines calls;
    for (const auto& request : queue.requests()) calls.push_back(request.method + " " + request.target);
    calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
    CHECK(calls == Lines{"POST /start/queue-0", "GET /state/queue-0", "POST /finish/queue-0"});
    CHECK(project_.status()["gates"].empty());
  }

  void check_with_read_only_rights() {
    project_.api().create_budget("db", 0);
    Auditor auditor(project_.api());
    const auto node = project_.node("next", 1);
    const auto risks = only_cluster(
        auditor.preflight({"--drain", "node/" + node, "--to", "1.35", "-o", "json"}), 3)["risks"];
    CHECK(entry_named(risks, "BudgetNeverAllows").at("nodes") == nlohmann::json::array({node}));
    CHECK(entry_named(risks, "NotChecked").is_null());
    CHECK(auditor.preflight({"--drain", "nope"}).errors == Naming{"no node", "nope"});
    const TempDir folder;
    const auto forced = auditor.preflight(
        {"--drain", node, "--policy", folder.write("policy.yaml", policy_text("force: true"))});
    CHECK(forced.exit_code == 0);
    CHECK(has_line(forced.output, Naming{"warning", "BudgetNeverAllows", "forced"}));

    auditor.lose_right_to("persistentvolumes");
    CHECK(eventually([&] { return auditor.preflight({}).output == Naming{"NotChecked"}; }));
    auditor.lose_right_to("poddisruptionbudgets");
    REQUIRE(eventually([&] { return auditor.preflight({}).exit_code == 1; }));
    CHECK(auditor.preflight({}).errors == Containing{"poddisruptionbudgets.policy is forbidden"});
  }

  // It destroys the cluster, so it comes last.
  void fail_where_nothing_can_be_checked() const {
    const auto adapter = sandbox::open_machines(shared_sandbox().dir());
    for (const auto& machine : adapter->list("checked")) adapter->destroy(machine);
    const auto result = project_.run({"preflight"});
    CHECK(result.exit_code == 1);
    CHECK(result.errors == Naming{"cluster checked", "control nodes"});
    CHECK(result.output.empty());
  }

 private:
  std::string push_update(const std::string& policy) {
    return project_.push({{"new"}}, policy, {.version = "1.33.4"});
  }

  void check_unchanged() {
    CHECK(project_.machines() == machines_);
    for (const auto& name : machines_) {
      const auto node = project_.api().get(node_path(name));
      CHECK(node["status"]["nodeInfo"]["kubeletVersion"] == "v1.32.9");
      CHECK_FALSE(project_.is_cordoned(name));
      CHECK(node.dump().find(keys::outgoing) == std::string::npos);
    }
  }

  // One stage wants it in the log, so that its absence in another means something.
  const Naming refusal_{"refused"};
  Project project_{"checked"};
  Lines machines_;
};

}  // namespace

TEST_CASE_FIXTURE(PreflightFixture,
                  "a rollout is checked before it begins, and its gates hold it until they say yes") {
  report_each_hop();
  only_check_in_the_mode_preflight();
  refuse_a_selector_on_the_old_pool();
  start_once_it_is_accepted_and_the_mode_is_gone();
  hold_a_rollout_at_its_gates();
  check_with_read_only_rights();
  fail_where_nothing_can_be_checked();
}

}  // namespace repool::test
