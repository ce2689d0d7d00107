// The ports in memory and in the sandbox, behind one face, so that each contract test runs against both.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/fakes/world.hpp"
#include "tests/support/harness/retry.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

// Each has the cluster "shared", whose one Node, shared-node-1, is Ready.
class InMemory {
 public:
  InMemory() {
    hosts().initialise(machines().create(identity_of("shared", Role::Control, 1), {}),
                       SandboxCluster::version);
    hosts().join(machines().create(identity_of("shared", Role::Compute, 1), {}), SandboxCluster::version, {});
    world_.pass(1min);
    world_.cloud.pods_may_die = true;
  }

  apply::Machines& machines() { return world_.cloud; }
  apply::Hosts& hosts() { return world_.cloud; }
  bool comes_true(const std::function<bool()>& condition) {
    for (int second = 0; second < 120 && !condition(); ++second) world_.pass(1s);
    return condition();
  }
  void add_stateful_set(const std::string& name) { api().add_app({.name = name, .kind = "StatefulSet"}); }
  void add_budget(const std::string& name, const std::string& app, int most) {
    api().add_budget(name, app, most);
  }

 private:
  FakeCluster& api() { return world_.cloud.cluster("shared"); }
  World world_;
};

class InSandbox {
 public:
  static apply::Machines& machines() { return cluster().machines(); }
  static apply::Hosts& hosts() { return cluster().hosts(); }
  static bool comes_true(const std::function<bool()>& condition) {
    return eventually([&] { return persist(condition); });
  }
  static void add_stateful_set(const std::string& name) {
    cluster().create_stateful_set({.name = name, .node = cluster().node_name(1)});
    cluster().wait_ready(name, 1);
  }
  static void add_budget(const std::string& name, const std::string& app, int most) {
    cluster().create_budget(app, most, name);
  }

 private:
  static SandboxCluster& cluster() {
    static const Sandbox sandbox;
    static SandboxCluster shared(sandbox, "shared", 1);
    return shared;
  }
};

}  // namespace repool::test

TYPE_TO_STRING(repool::test::InMemory);
TYPE_TO_STRING(repool::test::InSandbox);
