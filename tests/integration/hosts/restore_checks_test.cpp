#include "machines/restore_checks.hpp"

#include "model/text.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

// The control host "old" is silent and has left the manifest. A compute node answers.
struct Ruins {
  Ruins() {
    context.record.nodes = {{.identity = control().machine.identity,
                             .exists = true,
                             .joined = true,
                             .host = {.login = {"old"}, .mesh_address = "192.168.2.1"}}};
  }

  hosts::ClaimedHost& control() { return members[0]; }
  hosts::ClaimedHost& worker() { return members[1]; }
  std::string alive(const std::string& target = "prod-cp-2") const {
    return join(hosts::live_control_hosts(context, members, signs, target, archive), "\n");
  }
  std::string foreign(const std::string& taken_on = "") const {
    return hosts::foreign_archive(context, members, archive, taken_on).value_or("");
  }

  std::vector<hosts::ClaimedHost> members{
      {.machine = {.identity = {"prod-cp-1", "prod", Role::Control}},
       .endpoint = "old",
       .probe = {.state = {.contact = Contact::Silent, .problem = "timed out"}}},
      {.machine = {.identity = {"prod-web-1", "prod"}},
       .endpoint = "worker",
       .probe = {.authority = "OURS\n"}}};
  hosts::HostContext context{.cluster = "prod", .spec = ClusterSpec{.pools = {{.name = "cp"}}}};
  hosts::SignsOfLife signs;
  hosts::Archive archive{.digest = "digest", .authority = "OURS\n", .node = "prod-cp-1"};
};

TEST_CASE_FIXTURE(Ruins, "a silent control host is lost only once it has left the manifest") {
  CHECK(alive().empty());
  context.spec->pools[0].logins["old"] = {"old"};
  CHECK(alive() == Naming{"prod-cp-1", "timed out", "manifest"});
  CHECK(alive("prod-cp-1") == Naming{"may still run"});
  control().probe.state.contact = Contact::KeyChanged;
  CHECK(alive() == Naming{"--reinstalled old"});
}

TEST_CASE_FIXTURE(Ruins, "a control host that shows its key, or that a node reaches, is not lost") {
  signs = {.showing_host_key = {"prod-cp-1"}};
  CHECK(alive() == Naming{"prod-cp-1", "still on"});
  signs = {.reached_by = {{"192.168.2.1", "prod-web-1"}}};
  CHECK(alive() == Naming{"prod-cp-1", "still on", "prod-web-1"});
}

TEST_CASE_FIXTURE(Ruins,
                  "a silent control server is not lost while it exists, unless the restore has made it") {
  control().server.emplace();
  CHECK(alive("prod-cp-1") == Naming{"delete the server"});
  context.record.nodes[0].joined = false;
  CHECK(alive("prod-cp-1").empty());
  CHECK(alive("prod-cp-2") == Naming{"delete the server"});
  context.record.nodes.clear();
  CHECK(alive("prod-cp-1") == Naming{"delete the server"});
}

TEST_CASE_FIXTURE(Ruins, "a control host that answers may hold nothing but this very restore") {
  auto& probe = control().probe = {.state = {.set_up = false}};
  context.record.nodes[0].joined = false;
  CHECK(alive().empty());
  probe.kubernetes_sign = "/etc/kubernetes/admin.conf";
  CHECK(alive("prod-cp-1") == Naming{"repool-reset"});
  probe.restored_from = "another";
  CHECK(alive("prod-cp-1").empty());
  CHECK(alive("prod-cp-2") == Naming{"repool-reset"});
  probe.state.set_up = true;
  CHECK(alive("prod-cp-1") == Naming{"repool-restore"});
  probe.restored_from = archive.digest;
  CHECK(alive("prod-cp-1").empty());
  context.record.nodes[0].joined = true;
  CHECK(alive("prod-cp-1") == Naming{"repool-restore"});
}

TEST_CASE_FIXTURE(Ruins, "a node's certificate authority says whose an archive is, whatever the names") {
  archive.node = "prod-cp-0";
  CHECK(foreign().empty());
  worker().probe.authority = "NEXT\nOURS\n";
  CHECK(foreign().empty());
  archive = {.authority = "THEIRS\n", .node = "prod-cp-1"};
  CHECK(foreign("prod-cp-1") == Naming{"another cluster", "prod-web-1"});
}

TEST_CASE_FIXTURE(Ruins,
                  "with no node left, an archive has to be of a recorded node, or of one that is named") {
  members.pop_back();
  CHECK(foreign().empty());
  archive.node = "prod-eu-cp-1";
  CHECK(foreign() == Naming{"--taken-on prod-eu-cp-1"});
  CHECK(foreign("prod-eu-cp-1").empty());
  archive.node = "staging-cp-1";
  CHECK(foreign("staging-cp-1") == Naming{"is of another cluster"});
}

}  // namespace
}  // namespace repool::test
