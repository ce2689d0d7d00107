#include "model/text.hpp"
#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

Lines open_ports(HetznerRig& rig, const std::string& server) {
  auto state = rig.cloud.state();
  const Json firewalls = rig.find("servers", server)["public_net"]["firewalls"];
  REQUIRE(firewalls.size() == 1);
  Lines ports;
  for (auto& firewall : state["firewalls"]) {
    if (firewall["id"] != firewalls[0]["id"]) continue;
    for (auto& rule : firewall["rules"]) {
      ports.push_back(rule["port"].get<std::string>() + '/' + rule["protocol"].get<std::string>());
    }
  }
  return ports;
}

void check_whole(HetznerRig& rig, const providers::Server& server) {
  auto made = rig.find("servers", server.name);
  auto volume = rig.find("volumes", server.name);
  CHECK(made["id"].dump() == server.id);
  CHECK(made["status"].dump() == R"("running")");
  CHECK(volume["server"].dump() == server.id);
  CHECK(server.disk_paths == Lines{volume["linux_device"].get<std::string>()});
}

void check_no_machine(HetznerRig& rig) {
  CHECK(rig.server_names() == Lines{});
  CHECK(rig.cloud.names("volumes") == Lines{});
}

// After this many requests, of which the last has its effect, no more get through.
void kill_after(HetznerRig& rig, std::size_t requests) {
  rig.cloud.control("fail", {{"match", "."}, {"nth", requests}, {"after", true}, {"code", "forbidden"}});
  rig.cloud.control("fail", {{"match", "."}, {"nth", requests}, {"times", -1}, {"code", "forbidden"}});
}

}  // namespace

TEST_CASE("a server has its labels, key, firewall and volume from the call that creates it") {
  HetznerRig rig;
  rig.tell("actions", R"({"seconds": 20, "times": -1})");
  const auto order = rig.order(1);
  const auto server = rig.provider->create(order);
  const auto control = rig.provider->create(rig.order(1, Role::Control));

  check_whole(rig, server);
  auto made = rig.find("servers", server.name);
  CHECK(std::ranges::includes(server.labels, order.labels));
  CHECK(made["_user_data"].get<std::string>() == order.user_data);
  CHECK(made["_public_keys"].get<Lines>() == Lines{order.public_key});
  CHECK(made["placement_group"].is_null());
  CHECK(rig.find("volumes", server.name)["size"].dump() == "50");
  CHECK(rig.find("volumes", server.name)["format"].is_null());
  CHECK(open_ports(rig, server.name) == Lines{"22/tcp", "51820/udp"});
  CHECK(open_ports(rig, control.name) == Lines{"22/tcp", "51820/udp", "6443/tcp"});
  CHECK(rig.find("servers", control.name)["placement_group"]["type"].dump() == R"("spread")");
  CHECK(control.disk_paths.empty());
  CHECK(rig.cloud.requests("POST /v1/servers") == Lines(2, "POST /v1/servers"));
  CHECK(rig.cloud.requests("PUT") == Lines{});
}

TEST_CASE("control nodes that are made at once fill one placement group, and then a second") {
  HetznerRig rig;
  CHECK(failures_of_all(12, [&](int ordinal) { rig.provider->create(rig.order(ordinal, Role::Control)); }) ==
        Lines{});
  CHECK(rig.find("placement_groups", "repool-prod-control-1")["servers"].size() == 10);
  CHECK(rig.find("placement_groups", "repool-prod-control-2")["servers"].size() == 2);

  rig.tell("fail", R"({"match": "^POST /v1/servers$", "code": "placement_group_member_limit_reached"})");
  rig.provider->create(rig.order(13, Role::Control));
  CHECK(rig.find("placement_groups", "repool-prod-control-3")["servers"].size() == 1);
}

TEST_CASE("S26: a key that the project has under another name is used, and outlives the cluster") {
  HetznerRig rig;
  const auto order = rig.order(1);
  rig.plant("ssh_keys", "laptop", {}, Json{{"public_key", order.public_key + " me@laptop\n"}}.dump());
  rig.provider->destroy(rig.provider->create(order));
  rig.provider->tidy();
  CHECK(rig.cloud.requests("POST /v1/ssh_keys") == Lines{});
  CHECK(rig.everything() == Lines{"ssh_keys/laptop"});
}

TEST_CASE("a cluster goes on when another tidies away the key that they share") {
  HetznerRig rig;
  const auto other = rig.open("test");
  const auto theirs = other->create(order_of("test", "web", 1, rig.spec()));
  rig.provider->create(rig.order(1));
  other->destroy(theirs);
  other->tidy();
  REQUIRE(rig.cloud.names("ssh_keys") == Lines{});
  const auto server = rig.provider->create(rig.order(2));
  CHECK(rig.find("servers", server.name)["_public_keys"].size() == 1);
}

TEST_CASE("S25: a lost reply to any kind of creation is looked up, and the request is not sent again") {
  HetznerRig rig;
  rig.tell("fail", R"({"match": "^POST", "times": -1, "after": true, "drop": "midway"})");
  rig.tell("actions", R"({"seconds": 5, "times": -1})");
  auto order = rig.order(1, Role::Control);
  order.spec.storage_disk_gb = 50;
  check_whole(rig, rig.provider->create(order));
  CHECK(rig.cloud.requests("POST") == Lines{"POST /v1/ssh_keys", "POST /v1/firewalls", "POST /v1/volumes",
                                            "POST /v1/placement_groups", "POST /v1/servers"});
}

TEST_CASE("S25: a creation that did not arrive is sent again only after a look for its name") {
  HetznerRig rig;
  rig.tell("fail", R"({"match": "^POST /v1/servers$", "code": "bad_gateway"})");
  check_whole(rig, rig.provider->create(rig.order(1)));
  const auto requests = rig.cloud.requests();
  const auto first = std::ranges::find(requests, "POST /v1/servers");
  REQUIRE(requests.end() - first > 2);
  CHECK(first[1] == Containing{"GET /v1/servers?name=prod-web-abc123-1&"});
  CHECK(first[2] == "POST /v1/servers");
}

TEST_CASE("S25: threads and runs that race for the same machines make each thing once") {
  HetznerRig rig;
  const auto failures = failures_of_all(12, [&](int number) {
    const auto own = rig.open("prod");
    (number > 6 ? own : rig.provider)->create(rig.order(1, number % 2 == 0 ? Role::Control : Role::Compute));
  });
  CHECK(failures == Lines{});
  CHECK(rig.server_names() == Lines{"prod-main-abc123-1", "prod-web-abc123-1"});
  CHECK(rig.everything().size() == 7);  // And a volume, a key, a group and two firewalls.
}

TEST_CASE("S26: what has a name that is needed, but not our labels, is an error and stays as it is") {
  HetznerRig rig;
  auto order = rig.order(1, Role::Control);
  order.spec.storage_disk_gb = 50;
  const std::vector<Lines> namesakes{
      {"servers", order.identity.name, "{}"},
      {"volumes", order.identity.name, "{}"},
      {"firewalls", "repool-prod-control", "{}"},
      {"placement_groups", "repool-prod-control-1", "{}"},
      {"ssh_keys", "repool-prod-" + sha256(order.public_key).substr(0, 12),
       R"({"public_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"})"}};
  for (const auto& namesake : namesakes) {
    const auto& kind = namesake[0];
    const auto& name = namesake[1];
    const auto theirs = rig.plant(kind, name, providers::cluster_labels("prod-eu"), namesake[2]);
    const auto failure = failure_of([&] { rig.provider->create(order); });
    CHECK(failure == Naming{"Error", "create", order.identity.name});
    CHECK(failure == Naming{name, "ID " + theirs["id"].dump(), "labels"});
    rig.provider->tidy();
    CHECK(rig.everything() == Lines{kind + '/' + name});
    CHECK(rig.find(kind, name).dump() == theirs.dump());
    rig.cloud.control("remove", {{"kind", kind}, {"name", name}});
  }
}

TEST_CASE("S4: a failed action leaves no half-made machine, and the next try works") {
  HetznerRig rig;
  for (const std::string command :
       {"create_volume", "create_server", "start_server", "attach_volume", "apply_firewall"}) {
    for (const bool vanish : {false, true}) {
      if (vanish && !command.starts_with("create")) continue;
      rig.cloud.control("actions", {{"command", command}, {"error", "action_failed"}, {"vanish", vanish}});
      if (command == "start_server") rig.tell("actions", R"({"command": "attach_volume", "seconds": 20})");
      CHECK(failure_of([&] { rig.provider->create(rig.order(1)); }) == Naming{"action_failed", command});
      check_no_machine(rig);
    }
  }
  check_whole(rig, rig.provider->create(rig.order(1)));
}

TEST_CASE("S25: what failed after a run was killed is finished or made again by the next") {
  HetznerRig rig;
  for (const std::string command :
       {"create_volume", "create_server", "start_server", "attach_volume", "apply_firewall"}) {
    CAPTURE(command);
    rig.cloud.control("actions", {{"command", command}, {"error", "action_failed"}});
    rig.tell("fail", command == "create_volume"
                         ? R"({"match": "^POST /v1/volumes$", "after": true, "code": "forbidden"})"
                         : R"({"match": "^POST /v1/servers$", "after": true, "code": "forbidden"})");
    rig.tell("fail",
             R"({"match": "^DELETE|(volumes|servers)/[0-9]+/actions", "times": -1, "code": "forbidden"})");
    REQUIRE_THROWS_AS(rig.provider->create(rig.order(1)), Error);
    const auto left = rig.find("servers", "prod-web-abc123-1")["id"].dump();
    rig.tell("heal");

    const auto server = rig.open("prod")->create(rig.order(1));
    check_whole(rig, server);
    CHECK(rig.find("volumes", server.name)["status"].dump() == R"("available")");
    CHECK((server.id == left) == (command == "start_server" || command == "attach_volume"));
    rig.provider->destroy(server);
  }
}

TEST_CASE("a server that has run is never deleted for failing to start again") {
  HetznerRig rig;
  const auto server = rig.provider->create(rig.order(1));
  rig.provider->power_off(server);
  rig.tell("actions", R"({"command": "start_server", "error": "action_failed"})");
  CHECK_THROWS_AS(rig.provider->create(rig.order(1)), Unavailable);
  CHECK(rig.provider->create(rig.order(1)).id == server.id);
}

TEST_CASE("S25: killed after any change, the next run converges") {
  HetznerRig rig;
  auto order = rig.order(1, Role::Control);
  order.spec.storage_disk_gb = 50;
  const auto build = [&] { return rig.open("prod")->create(order); };
  const auto dismantle = [&] {
    const auto provider = rig.open("prod");
    for (const auto& server : provider->list().servers) provider->destroy(server);
    provider->tidy();
  };
  build();
  const auto whole = rig.everything();
  const auto to_build = rig.cloud.requests().size();
  dismantle();
  const auto requests = rig.cloud.requests();

  int kills = 0;
  for (std::size_t count = 1; count <= requests.size(); ++count) {
    if (requests[count - 1].starts_with("GET")) continue;
    CAPTURE(requests[count - 1]);
    ++kills;
    kill_after(rig, count);
    REQUIRE_THROWS_AS((build(), dismantle()), Error);
    rig.tell("heal");
    if (count <= to_build) {
      check_whole(rig, build());
      CHECK(rig.everything() == whole);
    }
    dismantle();
    CHECK(rig.everything() == Lines{});
  }
  CHECK(kills == 10);
}

TEST_CASE("refusals are explained in the user's terms, and leave no volume to pay for") {
  HetznerRig rig;
  auto order = rig.order(1);
  const auto refusal = [&] {
    auto failure = failure_of([&] { rig.provider->create(order); });
    check_no_machine(rig);
    return failure;
  };
  rig.tell("settings", R"({"quota": {"servers": 0}})");
  CHECK(refusal() == Naming{"resource_limit_exceeded", "project_limit", "quota"});
  rig.tell("settings", R"({"quota": {}})");
  rig.tell("fail", R"({"match": "^POST /v1/servers$", "code": "placement_error"})");
  CHECK(refusal() == Naming{"placement_error", "host"});
  rig.tell("stock", R"({"server_type": "cpx22", "location": "fsn1", "available": false})");
  const auto no_stock = refusal();
  CHECK(no_stock == Naming{"Unavailable", "create", "prod-web-abc123-1", "cpx22", "fsn1"});
  CHECK(no_stock == Naming{"resource_unavailable", "stock"});
  order.spec.image = "ubunto";
  CHECK(refusal() == Naming{"invalid_input", "field image", "'ubunto' was not found", "repool plan"});
  CHECK(rig.cloud.requests("POST /v1/servers").size() == 4);
}

TEST_CASE("an order that would give a password login, or a server that nobody owns, is not sent") {
  HetznerRig rig;
  auto keyless = rig.order(1);
  keyless.public_key.clear();
  CHECK(error_of([&] { rig.provider->create(keyless); }) == Naming{"SSH key"});
  auto long_winded = rig.order(1);
  long_winded.user_data.resize(32769, '#');
  CHECK(error_of([&] { rig.provider->create(long_winded); }) == Naming{"32 KiB"});
  CHECK(error_of([&] { rig.open("test")->create(rig.order(1)); }) == Naming{"labels"});
  CHECK(rig.cloud.requests() == Lines{});
}

}  // namespace repool::test
