#include <fmt/format.h>

#include <algorithm>

#include "tests/e2e/commands/login.hpp"

namespace repool::test {
namespace {

struct Right {
  std::string group;
  std::string resource;
  std::string verb;
  bool operator==(const Right&) const = default;
};

class RightsFixture {
 public:
  RightsFixture() {
    project_.push({{"web", 2}});
    project_.reconcile();
    node_ = project_.node("web", 1);
    kubectl(api(), {"apply", "--validate=strict", "-f", deploy_example("drain-rbac.yaml"), "-f",
                    deploy_example("lock-rbac.yaml"), "-f", deploy_example("preflight-rbac.yaml")});
  }

  void drain_with_its_role() {
    api().create_stateful_set({.name = "db", .replicas = 2});
    api().wait_ready("db", 2);
    api().create_budget("db", 1);
    const std::string node = api().pods("db")[0]["spec"]["nodeName"];
    const auto result = Login(api(), "repool-drain", "repool-drain").run({"drain", node});
    CHECK(result.output == node + ": drained\n");
    CHECK(has_line(result.errors, Naming{"evicted", "default/db-0"}));
    CHECK(result.errors.find("warning") == std::string::npos);
    CHECK(api().get("/api/v1/namespaces/default/events?fieldSelector=reason%3DDrained")["items"].size() == 1);
    uncordon(node);
    api().clear_workloads();
  }

  void drain_with_any_right_less() {
    for_each_right("repool-drain", [&](const Login& login, const std::string& refusal) {
      uncordon(node_);
      if (!api().exists(pod_path("scratch"))) api().create_pod({.name = "scratch", .node = node_});
      Process drain(login.command({"drain", node_, "--allow-unmanaged-pods"}));
      // A drain goes on without these, and lists again and again what it may not watch.
      const bool is_optional =
          std::ranges::any_of(Lines{"events", "jobs", "namespaces", "services", "webhookconfigurations"},
                              [&](const std::string& resource) { return refusal.ends_with(resource + '"'); });
      const auto expected = !is_optional                         ? refusal
                            : refusal.starts_with("cannot list") ? "list is forbidden"
                                                                 : "drained node";
      eventually([&] { return drain.errors() == Containing{expected} || drain.wait(0s); });
      CHECK(drain.errors() == Containing{expected});
      if (is_optional) CHECK(drain.wait(1min) == 0);
    });
    uncordon(node_);
    api().clear_workloads();
  }

  void preflight_with_its_role_and_with_less() {
    const auto result = Login(api(), "repool-preflight").run({"preflight", "--to", "1.35"});
    CHECK_MESSAGE(result.exit_code == 0, result.errors, result.output);
    CHECK(result.output.find("NotChecked") == std::string::npos);
    // The rest are for /metrics and for APIs that only some versions serve.
    const std::size_t rules_for_every_cluster = 6;
    for_each_right(
        "repool-preflight",
        [&](const Login& login, const std::string& refusal) {
          const auto lacking = login.run({"preflight"});
          const bool fails = lacking.exit_code == 1 && lacking.errors == Containing{refusal};
          CHECK((fails || lacking.output == Containing{"NotChecked"}));
        },
        rules_for_every_cluster);
  }

  void lock_with_its_role_and_with_less() {
    const Login locker(api(), "repool-lock", "repool-lock");
    const auto locked = locker.run({"lock", node_, "--reason", "why", "-o", "json"});
    CHECK(locked.errors == "");
    CHECK(nlohmann::json::parse(locked.output)["nodes"][0]["lock"]["by"].get<std::string>().ends_with(
        locker.user()));
    CHECK(locker.run({"unlock", node_}).exit_code == 0);
    for_each_right("repool-lock", [&](const Login& login, const std::string& refusal) {
      const auto result = login.run({"lock", node_, "--reason", "why"});
      CHECK(result.exit_code == 1);
      CHECK(result.errors == Containing{refusal});
    });
  }

 private:
  ClusterApi& api() { return project_.api(); }
  void uncordon(const std::string& node) {
    api().patch(node_path(node), {{"spec", {{"unschedulable", false}}}});
  }

  // Gives `check` a login that lacks just one of the role's rights, and the server's words for that.
  void for_each_right(const std::string& role,
                      const std::function<void(const Login&, const std::string&)>& check,
                      std::size_t most_rules = SIZE_MAX) {
    const std::string roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    const auto rules = api().get(roles + "/" + role).at("rules");
    std::vector<Right> rights;
    for (std::size_t index = 0; index < std::min(rules.size(), most_rules); ++index) {
      for (const auto& resource : rules[index].at("resources")) {
        for (const auto& verb : rules[index].at("verbs"))
          rights.push_back({rules[index].at("apiGroups").at(0), resource, verb});
      }
    }
    REQUIRE(rights.size() > 1);
    for (const auto& lacking : rights) {
      nlohmann::json lesser;
      lesser["metadata"]["generateName"] = role + "-";
      for (const auto& right : rights) {
        if (right == lacking) continue;
        lesser["rules"].push_back(
            {{"apiGroups", {right.group}}, {"resources", {right.resource}}, {"verbs", {right.verb}}});
      }
      if (most_rules < rules.size())
        lesser["rules"].insert(lesser["rules"].end(), std::next(rules.begin(), std::ptrdiff_t(most_rules)),
                               rules.end());
      const auto refusal = fmt::format(R"(cannot {} resource "{}")", lacking.verb, lacking.resource);
      INFO(role, ": ", refusal);
      check(Login(api(), api().post(roles, lesser)["metadata"]["name"]), refusal);
    }
  }

  Project project_{"rights"};
  std::string node_;
};

}  // namespace

TEST_CASE(
    "drain, preflight and lock work under exactly the shipped roles, and miss each right that is taken "
    "away") {
  RightsFixture fixture;
  fixture.drain_with_its_role();
  fixture.drain_with_any_right_less();
  fixture.preflight_with_its_role_and_with_less();
  fixture.lock_with_its_role_and_with_less();
}

}  // namespace repool::test
