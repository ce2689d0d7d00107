#include "tests/integration/hetzner/rig.hpp"

namespace repool::test {
namespace {

struct OneServer {
  OneServer() { rig.tell("forget"); }

  std::string post_of(const std::string& action) const {
    return "POST /v1/servers/" + server.id + "/actions/" + action;
  }

  HetznerRig rig;
  providers::Server server = rig.provider->create(rig.order(1));
};

}  // namespace

TEST_CASE_FIXTURE(OneServer, "S33: a power cycle resets a server that runs, and starts one that is off") {
  CHECK(rig.provider->power_cycle(server));
  rig.change("servers", server.name, R"({"status": "off"})");
  CHECK(rig.provider->power_cycle(server));
  CHECK(rig.cloud.requests("POST") == Lines{post_of("reset"), post_of("poweron")});
  CHECK(rig.cloud.requests("DELETE").empty());
  CHECK(rig.provider->list().servers.at(0).running);
}

TEST_CASE_FIXTURE(OneServer, "a server that is stopping is started once it is off") {
  rig.change("servers", server.name, R"({"status": "stopping"})");
  rig.at_next_pause = [&] { rig.change("servers", server.name, R"({"status": "off"})"); };
  CHECK(rig.provider->power_cycle(server));
  CHECK(rig.cloud.requests("POST") == Lines{post_of("poweron")});
}

TEST_CASE_FIXTURE(OneServer, "a reset counts only once Hetzner has done it") {
  rig.tell("actions", R"({"command": "reset_server", "error": "action_failed"})");
  CHECK(error_of([&] { rig.provider->power_cycle(server); }) == Naming{"action_failed", "reset_server"});
  rig.change("servers", server.name, R"({"locked": true})");
  rig.at_next_pause = [&] { rig.change("servers", server.name, R"({"locked": false})"); };
  CHECK(rig.provider->power_cycle(server));
}

TEST_CASE_FIXTURE(OneServer,
                  "a server that is being deleted, or goes at the last moment, is not power-cycled") {
  rig.change("servers", server.name, R"({"status": "deleting"})");
  CHECK_FALSE(rig.provider->power_cycle(server));
  CHECK(rig.cloud.requests("POST").empty());

  rig.change("servers", server.name, R"({"status": "running"})");
  const Recheck vanish = [&] { rig.cloud.control("remove", {{"kind", "servers"}, {"name", server.name}}); };
  CHECK_FALSE(rig.provider->power_cycle(server, vanish));
}

}  // namespace repool::test
