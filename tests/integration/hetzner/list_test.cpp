#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

Lines listed_names(providers::Provider& provider) {
  Lines names;
  for (const auto& server : provider.list().servers) names.push_back(server.name);
  return names;
}

Lines plant_ours(HetznerRig& rig, int count) {
  Lines names;
  for (int ordinal = 1; ordinal <= count; ++ordinal) {
    const auto order = rig.order(ordinal);
    rig.plant("servers", order.identity.name, order.labels);
    names.push_back(order.identity.name);
  }
  return names;
}

}  // namespace

TEST_CASE("Hetzner keeps the contract of every provider") {
  HetznerRig rig;
  check_provider_contract(rig);
}

TEST_CASE(
    "S26: a list reads every page of servers, asks only for the firewalls besides, and has only the "
    "cluster's") {
  HetznerRig rig;
  rig.tell("plant", R"({"kind": "servers", "body": {"name": "other"}, "count": 49})");
  const auto ours = plant_ours(rig, 3);
  rig.plant("servers", "a-copy", rig.order(1).labels);
  rig.plant("servers", rig.order(4).identity.name);
  rig.change("servers", ours[2], R"({"status": "off"})");

  const auto servers = rig.provider->list().servers;
  REQUIRE(servers.size() == 3);
  CHECK(servers[0].id == rig.find("servers", ours[0])["id"].dump());
  CHECK(servers[0].address == rig.find("servers", ours[0])["public_net"]["ipv4"]["ip"].get<std::string>());
  CHECK(servers[0].created > Time{});
  CHECK(servers[1].running);
  CHECK_FALSE(servers[2].running);
  CHECK(rig.cloud.requests("GET /v1/firewalls?label_selector=").size() == 1);
  CHECK(rig.cloud.requests().size() == rig.cloud.requests("GET /v1/servers?sort=id:asc&").size() + 1);
}

TEST_CASE("S26: a deletion between pages hides no server, even if a creation keeps the total") {
  HetznerRig rig;
  rig.plant("servers", "leaving");
  const auto ours = plant_ours(rig, 5);
  rig.tell("settings", R"({"largest_page": 2})");
  rig.tell("fail", R"({"match": "&page=2$", "code": "timeout"})");
  rig.at_next_pause = [&] {
    rig.tell("remove", R"({"kind": "servers", "name": "leaving"})");
    rig.plant("servers", "arriving");
  };
  CHECK(listed_names(*rig.provider) == ours);
  CHECK_FALSE(rig.at_next_pause);
}

TEST_CASE("S26: a page that is malformed, or contradicts itself, fails the list") {
  HetznerRig rig;
  const auto page = [](const std::string& servers, const std::string& paging) {
    return R"({"servers": [)" + servers + R"(], "meta": {"pagination": {"per_page": 2, )" + paging + "}}}";
  };
  const std::string one = R"({"id": 1, "name": "a", "labels": {}})";
  const std::string two = R"({"id": 2, "name": "b", "labels": {}})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"<html>", "JSON"},
      {"{}", "no page"},
      {R"({"servers": []})", "no page"},
      {page(one, R"("page": 2)"), "another page"},
      {page(one, R"("page": 1, "next_page": 2)"), "skips"},
      {page(one + ',' + two, R"("page": 1, "next_page": 3)"), "skips"},
      {page(one + ',' + two, R"("page": 1, "last_page": 2)"), "last page"},
      {page("", R"("page": 1, "total_entries": 1)"), "total"},
      {page(two + ',' + one, R"("page": 1)"), "order"},
      {page(R"({"name": "a"})", R"("page": 1)"), "ID"},
      {page(R"({"id": 1, "name": "a"})", R"("page": 1)"), "labels"}};
  for (const auto& one_case : cases) {
    rig.tell("heal");
    rig.cloud.control("fail", {{"match", "servers"}, {"times", -1}, {"body", one_case.first}});
    CHECK(failure_of([&] { rig.provider->list(); }) == Naming{"Unavailable", one_case.second});
  }

  INFO("a server with nothing but its ID, name and labels is listed");
  rig.tell("heal");
  const auto order = rig.order(1);
  const Json bare{{"id", 7}, {"name", order.identity.name}, {"labels", order.labels}};
  rig.cloud.control("fail", {{"match", "servers"}, {"body", page(bare.dump(), R"("page": 1)")}});
  CHECK(listed_names(*rig.provider) == Lines{order.identity.name});
}

TEST_CASE("Claudie's servers are named only if they belong to a cluster of exactly this name") {
  HetznerRig rig;
  const auto plant = [&](const std::string& name, const std::string& label) {
    rig.plant("servers", name, {{"managed-by", "Claudie"}, {"claudie-cluster", label}});
  };
  plant("web-x1y2z3a-01", "prod-k3j9x0a");
  plant("web-b1y2z3a-01", "prod-eu-k3j9x0a");
  plant("web-c1y2z3a-01", "prod-eu-west");
  plant("web-d1y2z3a-01", "preprod-k3j9x0a");
  rig.plant("servers", "by-hand", {{"claudie-cluster", "prod-k3j9x0a"}});
  CHECK(rig.provider->list().claudie_made == Lines{"web-x1y2z3a-01"});
  CHECK(rig.provider->list().servers.empty());
  CHECK(rig.open("prod-eu")->list().claudie_made == Lines{"web-b1y2z3a-01"});
}

}  // namespace repool::test
