#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {

TEST_CASE("S26: a server goes with its own volume, once that is detached, and a CSI driver's stays") {
  HetznerRig rig;
  const auto server = rig.provider->create(rig.order(1));
  rig.plant("volumes", "pvc-1", {{"managed-by", "csi-driver"}}, R"({"server": )" + server.id + '}');
  rig.plant("volumes", "a-copy", server.labels, R"({"server": )" + server.id + '}');
  CHECK(rig.provider->list().servers.at(0).disk_paths == server.disk_paths);

  rig.tell("actions", R"({"command": "delete_server", "seconds": 30})");
  rig.tell("fail", R"({"match": "^DELETE /v1/servers", "after": true, "drop": "midway"})");
  rig.provider->destroy(server);
  CHECK(rig.cloud.requests("DELETE /v1/volumes").size() == 1);
  CHECK(rig.cloud.names("volumes") == Lines{"a-copy", "pvc-1"});
  rig.provider->tidy();
  CHECK(rig.everything() == Lines{"volumes/a-copy", "volumes/pvc-1"});
}

TEST_CASE("S26: a server that has lost our labels or its name is neither stopped nor deleted") {
  HetznerRig rig;
  const auto relabelled = rig.provider->create(rig.order(1));
  const auto renamed = rig.provider->create(rig.order(2));
  rig.change("servers", relabelled.name, R"({"labels": {}})");
  rig.change("servers", renamed.name, R"({"name": "kept"})");
  rig.tell("forget");
  for (const auto& server : {relabelled, renamed}) {
    CHECK(error_of([&] { rig.provider->power_off(server); }) == Naming{"ID " + server.id, "labels"});
    CHECK(error_of([&] { rig.provider->power_cycle(server); }) == Naming{"ID " + server.id, "labels"});
    CHECK(error_of([&] { rig.provider->destroy(server); }) == Naming{"ID " + server.id, "labels"});
  }
  CHECK(rig.cloud.requests() == rig.cloud.requests("GET"));
  rig.provider->tidy();
  CHECK(rig.cloud.names("volumes").size() == 2);
}

TEST_CASE("S26: deleting a server that is gone spares its successor of the same name") {
  HetznerRig rig;
  const auto old = rig.provider->create(rig.order(1));
  rig.provider->destroy(old);
  rig.provider->create(rig.order(1));
  const auto before = rig.everything();
  rig.provider->power_off(old);
  CHECK_FALSE(rig.provider->power_cycle(old));
  rig.provider->destroy(old);
  CHECK(rig.everything() == before);
  CHECK(rig.provider->list().servers.at(0).running);
}

TEST_CASE("a deletion counts only once Hetzner has done it") {
  HetznerRig rig;
  const auto server = rig.provider->create(rig.order(1));
  const auto failure = [&] { return failure_of([&] { rig.provider->destroy(server); }); };
  rig.tell("fail", R"({"match": "^GET", "status": 404, "body": "<html>"})");
  CHECK(failure() == Naming{"404", "HCLOUD_ENDPOINT"});
  rig.tell("actions", R"({"command": "delete_server", "error": "action_failed"})");
  CHECK(failure() == Naming{"action_failed", "delete_server"});
  rig.change("servers", server.name, R"({"locked": true})");
  CHECK(failure() == Naming{"Unavailable", "locked", "action"});
  CHECK(rig.cloud.names("volumes") == Lines{server.name});
  rig.at_next_pause = [&] { rig.change("servers", server.name, R"({"locked": false})"); };
  rig.provider->destroy(server);
  CHECK(rig.server_names() == Lines{});
}

TEST_CASE("protection is honoured and explained") {
  HetznerRig rig;
  const auto server = rig.provider->create(rig.order(1));
  rig.change("servers", server.name, R"({"protection": {"delete": true}})");
  rig.change("volumes", server.name, R"({"protection": {"delete": true}})");
  CHECK(error_of([&] { rig.provider->destroy(server); }) == Naming{server.name, "protection"});
  CHECK(rig.server_names() == Lines{server.name});

  rig.change("servers", server.name, R"({"protection": {"delete": false}})");
  rig.provider->destroy(server);
  rig.provider->tidy();
  CHECK(rig.everything() == Lines{"volumes/" + server.name});
  CHECK(rig.logged() == Naming{"volume", server.name, "protected", "billed"});
}

TEST_CASE("powering off returns once the server is off") {
  HetznerRig rig;
  const auto server = rig.provider->create(rig.order(1));
  rig.tell("actions", R"({"command": "stop_server", "error": "action_failed"})");
  CHECK_THROWS_AS(rig.provider->power_off(server), Unavailable);
  rig.tell("actions", R"({"command": "stop_server", "seconds": 30})");
  rig.provider->power_off(server);
  CHECK_FALSE(rig.provider->list().servers.at(0).running);
  rig.provider->power_off(server);
  CHECK(rig.cloud.requests("POST /v1/servers/").size() == 2);
}

TEST_CASE("tidying deletes what no server uses, and nothing if the servers cannot be listed") {
  HetznerRig rig;
  rig.provider->create(rig.order(1));
  const auto needed = rig.everything();
  rig.provider->destroy(rig.provider->create(rig.order(1, Role::Control)));
  rig.plant("volumes", rig.order(2).identity.name, rig.order(2).labels);

  rig.tell("forget");
  rig.tell("fail", R"({"match": "^GET /v1/servers", "times": -1})");
  CHECK_THROWS_AS(rig.provider->tidy(), Unavailable);
  CHECK(rig.cloud.requests("DELETE") == Lines{});
  rig.tell("heal");
  rig.provider->tidy();
  CHECK(rig.everything() == needed);
}

TEST_CASE("S26: a volume that has an assignee is attached, and one that cannot be read is not deleted") {
  HetznerRig rig;
  const auto other = rig.plant("servers", "other", {})["id"].dump();
  const auto name = rig.order(1).identity.name;
  rig.plant("volumes", name, rig.order(1).labels);
  rig.change("volumes", name, R"({"assignee": {"type": "server", "id": )" + other + "}}");
  rig.provider->tidy();
  CHECK(rig.cloud.names("volumes") == Lines{name});
  rig.change("volumes", name, R"({"assignee": {"type": "something_new", "id": 1}})");
  CHECK(error_of([&] { rig.provider->tidy(); }) == Naming{"volume", "attached"});
  CHECK(rig.cloud.names("volumes") == Lines{name});
}

TEST_CASE("S26: tidying keeps what somebody has put to another use, and warns") {
  HetznerRig rig;
  const auto labels = providers::cluster_labels("prod");
  const auto group = rig.plant("placement_groups", "repool-prod-control-1", labels)["id"].dump();
  const auto other = rig.plant("servers", "other", {}, R"({"placement_group": )" + group + '}')["id"].dump();
  rig.plant("firewalls", "repool-prod-compute", labels,
            R"({"apply_to": [{"type": "server", "server": {"id": )" + other + "}}]}");
  rig.plant("firewalls", "repool-prod-control", labels,
            R"({"apply_to": [{"type": "label_selector", "label_selector": {"selector": "env=test"}}]})");
  rig.plant("firewalls", "a-copy", labels);
  rig.plant("volumes", rig.order(1).identity.name, rig.order(1).labels, R"({"server": )" + other + '}');

  rig.provider->tidy();
  CHECK(rig.cloud.requests() == rig.cloud.requests("GET"));
  for (const char* name :
       {"repool-prod-control-1", "repool-prod-compute", "repool-prod-control", "prod-web-abc123-1"}) {
    // In quotes, since the log of requests may have the name too.
    CHECK(rig.logged() == Naming{'"' + std::string(name) + '"'});
  }
  CHECK(error_of([&] { rig.provider->create(rig.order(1)); }) ==
        Naming{"volume", "attached", "other", "ID " + other});
}

}  // namespace repool::test
