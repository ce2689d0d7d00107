#include <algorithm>

#include "model/text.hpp"
#include "tests/integration/contract/rigs.hpp"

namespace repool::test {
namespace {

template <typename Rig>
class HostsOf {
 public:
  HostsOf(Rig& rig, std::string cluster) : rig_(rig), cluster_(std::move(cluster)) {}

  Machine make(Role role, int ordinal, const std::string& server_type = "") {
    return rig_.machines().create(identity_of(cluster_, role, ordinal), {.server_type = server_type});
  }

  ClusterSpec set_context(const std::string& image_repository, const std::string& reboot_token) {
    ClusterSpec spec{.name = cluster_};
    spec.settings.image_repository = image_repository;
    spec.policy.reboot_token = reboot_token;
    rig_.hosts().set_context({.cluster = cluster_, .spec = &spec});
    return spec;
  }

  HostState state(const Machine& machine) {
    return rig_.hosts().inspect(cluster_, rig_.machines().list(cluster_)).states.at(machine.identity.name);
  }

  bool is_ready_as(const Machine& machine, const Version& version) {
    return rig_.comes_true([&] {
      const auto node = rig_.hosts().connect(cluster_)->read_node(machine.identity.name);
      return node && node->readiness == Readiness::Ready && node->kubelet_version == to_string(version) &&
             node->boot_id == state(machine).boot_id;
    });
  }

  void cordon(const Machine& machine) {
    const auto api = rig_.hosts().connect(cluster_);
    REQUIRE(rig_.comes_true([&] {
      const auto before = api->read_node(machine.identity.name).value_or(Node());
      auto after = before;
      after.unschedulable = true;
      return before.unschedulable || api->update_node(before, after);
    }));
  }

  apply::Etcd& etcd() { return *(etcd_ = rig_.hosts().connect_etcd(cluster_)); }

  EtcdMember member(const Machine& machine) {
    const auto members = persist([&] { return etcd().members(); });
    const auto found = std::ranges::find(members, machine.identity.name, &EtcdMember::name);
    REQUIRE(found != members.end());
    return *found;
  }

  // Whether the members come to be as in "1 2:unhealthy 3:learner:unhealthy", by ordinal.
  bool members_become(const std::string& expected) {
    std::string last;
    const bool met = succeeds([&] {
      Lines words;
      for (const auto& each : etcd().members()) {
        words.push_back(each.name.substr(each.name.rfind('-') + 1) + (each.learner ? ":learner" : "") +
                        (each.healthy ? "" : ":unhealthy"));
      }
      if ((last = join(words, " ")) != expected) throw Unavailable(last);
    });
    if (!met) MESSAGE(last);
    return met;
  }

  // Only what may pass is tried again.
  bool succeeds(const std::function<void()>& action) {
    bool done = false;
    return rig_.comes_true([&] {
      try {
        if (!done) action();
        done = true;
      } catch (const Unavailable&) {
        done = false;
      }
      return done;
    });
  }

 private:
  Rig& rig_;
  std::string cluster_;
  std::shared_ptr<apply::Etcd> etcd_;
};

}  // namespace

TEST_CASE_TEMPLATE("a host shows what was done to it, with the settings and the token of that moment", Rig,
                   InMemory, InSandbox) {
  Rig rig;
  HostsOf on(rig, "shared");
  auto& hosts = rig.hosts();
  const auto machine = on.make(Role::Compute, 7);
  const auto first = on.set_context("first.invalid", "one");
  CHECK(on.state(machine).contact == Contact::Answers);
  hosts.prepare(machine, older);
  CHECK(on.state(machine).prepared);
  CHECK_FALSE(on.state(machine).set_up);

  hosts.join(machine, older, {});
  REQUIRE(on.is_ready_as(machine, older));
  const auto second = on.set_context("second.invalid", "two");
  REQUIRE(settings_digest(first.settings, Role::Compute) != settings_digest(second.settings, Role::Compute));
  const auto joined = on.state(machine);
  CHECK(joined.set_up);
  CHECK_FALSE(joined.api_server);
  CHECK_FALSE(joined.found.certificates_expire);
  CHECK(joined.found.settings == settings_digest(first.settings, Role::Compute));
  CHECK(joined.found.reboot_token == "one");

  on.cordon(machine);
  hosts.upgrade(machine, newer);
  REQUIRE(on.is_ready_as(machine, newer));
  CHECK(on.state(machine).found.settings == settings_digest(second.settings, Role::Compute));
  CHECK(on.state(machine).found.reboot_token == "one");
  CHECK(on.state(machine).boot_id == joined.boot_id);
  CHECK_FALSE(on.state(machine).upgrading);

  hosts.reboot(machine);
  REQUIRE(on.is_ready_as(machine, newer));
  CHECK(on.state(machine).boot_id != joined.boot_id);
  CHECK(on.state(machine).found.reboot_token == "two");
  hosts.update_mesh("shared");
  CHECK_FALSE(on.state(machine).mesh_outdated);

  rig.machines().power_off(machine);
  CHECK(on.state(machine).contact == Contact::Silent);
  CHECK_THROWS_AS(hosts.upgrade(machine, newer), Error);
  CHECK(hosts.inspect("shared", {}).candidates.empty());
}

TEST_CASE_TEMPLATE("S33: restarts keep a machine, and leave its reboot token as it was", Rig, InMemory,
                   InSandbox) {
  Rig rig;
  HostsOf on(rig, "shared");
  const auto machine = on.make(Role::Compute, 8);
  const auto first = on.set_context("first.invalid", "one");
  rig.hosts().prepare(machine, older);
  rig.hosts().join(machine, older, {});
  REQUIRE(on.is_ready_as(machine, older));
  const auto second = on.set_context("first.invalid", "two");
  const auto joined = on.state(machine).boot_id;

  rig.hosts().restart_kubelet(machine);
  CHECK(on.state(machine).boot_id == joined);
  rig.hosts().request_reboot(machine);
  REQUIRE(rig.comes_true([&] { return on.state(machine).boot_id != joined; }));
  REQUIRE(on.is_ready_as(machine, older));
  const auto rebooted = on.state(machine).boot_id;

  CHECK(rig.machines().power_cycle(machine));
  REQUIRE(rig.comes_true([&] { return on.state(machine).boot_id != rebooted; }));
  REQUIRE(on.is_ready_as(machine, older));
  CHECK(on.state(machine).found.reboot_token == "one");
  CHECK(rig.hosts().find_files(machine, {data_disk_path}).empty());
}

TEST_CASE_TEMPLATE("S20, S21, S22: each control node has a member, which only the Etcd port takes away", Rig,
                   InMemory, InSandbox) {
  Rig rig;
  HostsOf on(rig, "trio");
  auto& hosts = rig.hosts();
  const auto first = on.make(Role::Control, 1);
  hosts.initialise(first, older);
  hosts.join(first, older, {});
  REQUIRE(on.members_become("1"));
  CHECK(on.state(first).api_server == older);
  CHECK_THROWS_AS(hosts.withdraw(first), Error);
  CHECK_FALSE(on.state(first).withdrawn);

  const auto failed = on.make(Role::Control, 9, "broken");
  CHECK_THROWS_AS(hosts.join(failed, older, {}), Error);
  CHECK_FALSE(on.state(failed).set_up);
  REQUIRE(on.members_become("1 9:learner:unhealthy"));
  const auto leftover = on.member(failed);
  REQUIRE(on.succeeds([&] { on.etcd().remove_member(leftover); }));
  CHECK(on.succeeds([&] { on.etcd().remove_member(leftover); }));
  rig.machines().destroy(failed);

  const auto second = on.make(Role::Control, 2);
  const auto third = on.make(Role::Control, 3);
  for (const auto& machine : {second, third}) {
    persist([&] { hosts.join(machine, older, {}); });
    CHECK_FALSE(on.member(machine).learner);
    REQUIRE(on.is_ready_as(machine, older));
  }
  REQUIRE(on.members_become("1 2 3"));

  on.cordon(third);
  persist([&] { hosts.back_up(first, "test"); });
  const auto expiry = on.state(third).found.certificates_expire;
  REQUIRE(expiry);
  CHECK(rig.comes_true([&] {
    hosts.renew_certificates(third);
    return on.state(third).found.certificates_expire > expiry;
  }));
  hosts.withdraw(third);
  CHECK(on.state(third).withdrawn);
  hosts.reinstate(third);
  CHECK_FALSE(on.state(third).withdrawn);

  hosts.withdraw(first);
  REQUIRE(on.members_become("1 2 3"));
  REQUIRE(on.succeeds([&] {
    on.etcd().move_leader(on.member(second));
    if (!on.member(second).leader) throw Unavailable("another member leads");
  }));
  const auto outgoing = on.member(first);
  REQUIRE(on.succeeds([&] { on.etcd().remove_member(outgoing); }));
  rig.machines().destroy(first);
  REQUIRE(on.members_become("2 3"));
  hosts.upgrade(third, newer);
  CHECK(on.is_ready_as(third, newer));
  CHECK(on.state(third).api_server == newer);

  rig.machines().power_off(third);
  CHECK_NOTHROW(hosts.withdraw(third));
  CHECK(rig.comes_true([&] { return error_of([&] { on.etcd().members(); }) == Naming{"quorum"}; }));
  CHECK_THROWS_AS(on.etcd().members(), Unavailable);
  rig.machines().destroy(third);
  CHECK_THROWS_AS(on.etcd().members(), Unavailable);
  rig.machines().destroy(second);
}

}  // namespace repool::test
