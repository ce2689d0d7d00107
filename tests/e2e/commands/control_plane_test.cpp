#include <algorithm>

#include "sandbox/store/folder.hpp"
#include "tests/e2e/commands/api_clients.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/support/harness/retry.hpp"

namespace repool::test {
namespace {

// Whether the log has a line for each of these, in this order.
bool tells_in_order(const std::string& log, const std::vector<Naming>& lines) {
  std::vector<std::size_t> places;
  places.reserve(lines.size());
  for (const auto& names : lines) places.push_back(find_line(log, names));
  return std::ranges::is_sorted(places) && places.back() != std::string::npos;
}

// Three control nodes. Starting them takes long, so the stages share them.
class ControlFixture {
 public:
  ControlFixture() {
    project_.push({web_}, "", {{"old", 3}});
    project_.reconcile();
  }

  void replace_pool_past_a_lock() {
    Writer writer(project_.api());
    const auto locked = project_.node("old", 2);
    project_.set_label(locked, keys::lock, "");
    project_.push({web_}, "", control_);
    const auto run = project_.reconcile_until(Naming{"waiting for operator to remove label"});
    auto expected = new_nodes();
    expected.push_back(locked);
    CHECK(members_become(expected));
    CHECK_FALSE(project_.is_cordoned(locked));
    writer.await_write();

    // So that the run has to move the leadership, whoever won the elections so far.
    persist([&] { etcd_->move_leader(members().back()); });
    project_.set_label(locked, keys::lock, nullptr);
    const auto exit_code = run->wait(3min);
    INFO(run->errors());
    REQUIRE(exit_code == 0);
    CHECK(members_become(new_nodes()));
    CHECK(project_.machines().size() == 4);
    writer.await_write();
    CHECK(writer.lost_writes() == Lines{});
    CHECK(has_line(run->errors(), Naming{"moved", "leadership", locked}));
    CHECK(tells_in_order(run->errors(),
                         {Naming{"cordoned", locked}, Naming{"before-removing-" + locked},
                          Naming{"removed", "etcd member", locked}, Naming{"deleted machine", locked}}));
  }

  void replace_dead_member() {
    const auto dead = project_.node("new", 2);
    const auto id = members().at(1).id;
    project_.api().set_unreachable(dead, true);
    project_.push({web_}, "deadAfter: 1s", control_);
    const auto log = project_.reconcile();
    INFO(log);
    CHECK(tells_in_order(log, {Naming{"removed", "etcd member", dead}, Naming{"joined", dead}}));
    REQUIRE(members_become(new_nodes()));
    CHECK(members().at(1).id != id);
  }

  void change_nothing_without_quorum() {
    const auto machines = project_.machines();
    const auto before = members();
    const auto switches = sandbox::require_folder(shared_sandbox().dir()).unreachable();
    const Lines stopped{project_.node("new", 1), project_.node("new", 3)};
    for (const auto& name : stopped) write_file(switches / name, "");
    REQUIRE(eventually([&] { return error_of([&] { etcd_->members(); }) == Containing{"quorum"}; }));
    project_.push({web_}, "deadAfter: 1s", {{"next", 3}});
    const auto result = project_.run({"reconcile", "--timeout", "1s", "--detailed-exitcode"});
    INFO(result.errors);
    CHECK(result.exit_code != 0);
    CHECK(result.errors == Containing{"quorum"});
    CHECK(project_.status().dump() == Containing{"quorum"});
    CHECK(project_.machines() == machines);

    for (const auto& name : stopped) std::filesystem::remove(switches / name);
    REQUIRE(members_become(new_nodes()));
    CHECK(std::ranges::equal(members(), before, {}, &EtcdMember::id, &EtcdMember::id));
  }

 private:
  Lines new_nodes() const {
    return {project_.node("new", 1), project_.node("new", 2), project_.node("new", 3)};
  }

  std::vector<EtcdMember> members() const {
    return persist([&] { return etcd_->members(); });
  }

  // Whether these come to be all the members, and healthy.
  bool members_become(const Lines& names) const {
    return eventually([&] {
      const auto now = members();
      return std::ranges::equal(now, names, {}, &EtcdMember::name) &&
             std::ranges::all_of(now, &EtcdMember::healthy);
    });
  }

  const PoolText web_{"web", 1};
  const ControlText control_{{"new", 3, "ubuntu-24.04"}};
  Project project_{"quorum"};
  std::shared_ptr<apply::Etcd> etcd_ =
      sandbox::open_hosts(shared_sandbox().dir(), [] {})->connect_etcd("quorum");
};

}  // namespace

TEST_CASE_FIXTURE(ControlFixture,
                  "S6, S19, S20, S21, S22: control nodes are replaced past a lock and when dead, but never "
                  "without a quorum") {
  replace_pool_past_a_lock();
  replace_dead_member();
  change_nothing_without_quorum();
}

TEST_CASE(
    "S24: a bump that comes with a new control pool waits for that, and one in place keeps the machines") {
  Project project("versions");
  project.push({{"web", 1}}, "", {{"old"}, "1.32.9"});
  project.reconcile();
  auto& api = project.api();
  const auto changes_are = [](VersionHistory& history, const Lines& expected) {
    eventually([&] { return history.changes().size() >= expected.size(); });
    CHECK(history.changes() == expected);
  };
  {
    VersionHistory history(api);
    project.push({{"web", 1}}, "", {{"new"}, "1.33.4"});
    project.reconcile();
    changes_are(history, {"new-1 v1.32.9", "old-1 gone", "new-1 v1.33.4", "web-1 v1.33.4", "web-1 gone"});
  }

  project.push({{"web", 2}}, "", {{"new"}, "1.33.4"});
  project.reconcile();
  const auto machines = project.machines();
  api.create_stateful_set({.name = "db", .replicas = 2});
  api.wait_ready("db", 2);
  const auto boot_id = [&] { return api.get(node_path(machines.back()))["status"]["nodeInfo"]["bootID"]; };
  const auto first_boot = boot_id();
  VersionHistory history(api);
  project.push({{"web", 2}}, "upgrade: InPlace, rebootToken: patched", {{"new"}, "1.34.3"});
  project.reconcile();
  changes_are(history, {"new-1 v1.34.3", "web-2 v1.34.3", "web-1 v1.34.3"});
  CHECK(project.machines() == machines);
  CHECK(boot_id() != first_boot);
  for (const auto& node : machines) CHECK_FALSE(project.is_cordoned(node));
  api.wait_ready("db", 2);
}

}  // namespace repool::test
