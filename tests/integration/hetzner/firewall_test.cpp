#include "model/text.hpp"
#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

const FirewallSources office{{"192.0.2.0/24", "203.0.113.7/32"}, {"198.51.100.0/24"}};
const Lines open_compute{"in tcp 22 0.0.0.0/0 ::/0", "in udp 51820 0.0.0.0/0 ::/0"};
const Lines narrow_compute{"in tcp 22 192.0.2.0/24 203.0.113.7/32", "in udp 51820 0.0.0.0/0 ::/0"};

struct FirewallRig : HetznerRig {
  FirewallRig() {
    provider->create(order(1));
    provider->create(order(1, Role::Control));
  }

  Lines rules(const std::string& role = "compute") {
    Lines lines;
    auto firewall = find("firewalls", "repool-prod-" + role);
    for (const auto& rule : firewall["rules"]) {
      Lines words{rule["direction"], rule["protocol"]};
      if (rule["port"].is_string()) words.push_back(rule["port"]);
      for (const auto* key : {"source_ips", "destination_ips"})
        words.insert(words.end(), rule[key].begin(), rule[key].end());
      lines.push_back(join(words, " "));
    }
    return lines;
  }

  void edit_rules(const std::function<void(Json&)>& edit) {
    Json edited = find("firewalls", "repool-prod-compute")["rules"];
    edit(edited);
    change("firewalls", "repool-prod-compute", Json{{"rules", edited}}.dump());
  }

  void add_rule(const std::string& fields) {
    auto rule = Json::parse(R"({"direction": "in", "protocol": "tcp", "port": null, "description": null,
                                "source_ips": ["0.0.0.0/0"], "destination_ips": []})");
    rule.update(Json::parse(fields));
    edit_rules([&](Json& all) { all.push_back(rule); });
  }

  void update(const FirewallSources& sources) {
    provider->update_firewalls(sources, [] {});
  }

  bool follows(const FirewallSources& sources) {
    const auto states = provider->list().firewalls;
    return states.size() == 2 && std::ranges::all_of(states, [&](const FirewallState& state) {
             return state.sources == sources_for(state.role, sources) && state.drift.empty();
           });
  }
};

}  // namespace

TEST_CASE_FIXTURE(FirewallRig,
                  "S46: the policy's sources narrow 22 and 6443, and their removal opens both again") {
  const auto open_control = rules("control");
  CHECK(follows({}));
  update(office);
  CHECK(follows(office));
  CHECK(rules() == narrow_compute);
  CHECK(rules("control").back() == "in tcp 6443 198.51.100.0/24");

  tell("forget");
  update(office);
  CHECK(cloud.requests("POST") == Lines{});

  provider = open("prod");
  update({});
  CHECK(follows({}));
  CHECK(rules() == open_compute);
  CHECK(rules("control") == open_control);
}

TEST_CASE("a new firewall is narrow from the call that makes it") {
  HetznerRig rig;
  auto order = rig.order(1, Role::Control);
  order.firewall = office;
  rig.provider->create(order);
  CHECK(
      rig.provider->list().firewalls ==
      std::vector<FirewallState>{{.name = "repool-prod-control", .role = Role::Control, .sources = office}});
  CHECK(rig.cloud.requests("POST /v1/firewalls") == Lines{"POST /v1/firewalls"});
}

TEST_CASE_FIXTURE(FirewallRig, "people's edits stay, unless they open a port that the policy narrows") {
  edit_rules([](Json& all) { all[0]["source_ips"] = {"10.0.0.0/8"}; });
  add_rule(R"({"port": "443"})");
  add_rule(R"({"protocol": "icmp"})");
  add_rule(R"({"direction": "out", "port": "22", "source_ips": [], "destination_ips": ["10.0.0.0/8"]})");
  const auto edited = rules();
  CHECK(follows({}));
  update({.api = office.api});
  CHECK(rules() == edited);

  add_rule(R"({"port": "21-80"})");
  update(office);
  CHECK(rules() == Lines{narrow_compute[0], narrow_compute[1], "in tcp 443 0.0.0.0/0", "in icmp 0.0.0.0/0",
                         "out tcp 22 10.0.0.0/8", "in tcp 21 0.0.0.0/0", "in tcp 23-80 0.0.0.0/0"});
}

TEST_CASE_FIXTURE(FirewallRig, "S46: drift from the policy shows in the list, and is put right") {
  update(office);
  SUBCASE("another source") {
    edit_rules([](Json& all) { all[0]["source_ips"].push_back("10.0.0.0/8"); });
  }
  SUBCASE("another rule") { add_rule(R"({"port": "22"})"); }
  SUBCASE("no rule for the mesh") {
    edit_rules([](Json& all) { all.erase(1); });
  }
  SUBCASE("a server that is not covered") {
    change("firewalls", "repool-prod-compute", R"({"applied_to": []})");
  }
  SUBCASE("no firewall") {
    change("firewalls", "repool-prod-compute", R"({"applied_to": []})");
    tell("remove", R"({"kind": "firewalls", "name": "repool-prod-compute"})");
  }
  CHECK_FALSE(follows(office));
  update(office);
  CHECK(follows(office));
  CHECK(rules() == narrow_compute);
  CHECK(find("servers", order(1).identity.name)["public_net"]["firewalls"].size() == 1);
}

TEST_CASE_FIXTURE(FirewallRig, "S26, S28: no other cluster's firewall changes, and none without the lease") {
  open("prod-eu")->create(order_of("prod-eu", "web", 1, spec()));
  struct NotAllowed {};
  CHECK_THROWS_AS(provider->update_firewalls(office, [] { throw NotAllowed(); }), NotAllowed);
  CHECK(follows({}));
  update(office);
  CHECK(rules("eu-compute") == open_compute);
}

TEST_CASE_FIXTURE(FirewallRig, "a change of rules that Hetzner fails is an error, and the next try works") {
  tell("actions", R"({"command": "set_firewall_rules", "error": "action_failed"})");
  CHECK(failure_of([&] { update(office); }) == Naming{"firewalls of prod", "action_failed"});
  CHECK_FALSE(follows(office));
  update(office);
  CHECK(follows(office));
}

}  // namespace repool::test
