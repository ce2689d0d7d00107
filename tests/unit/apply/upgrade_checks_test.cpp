// What comes before an upgrade's first drain, and what follows a change that fails.
#include "tests/unit/apply/scenarios.hpp"

namespace repool::test {
namespace {

Desired cluster_at(const Version& version, const Policy& policy = {}) {
  return at(version, {control("cp", 3), hosts("rack", {"h1", "h2"})}, policy);
}

Desired patched(const char* patch) {
  auto desired = cluster_at(newer);
  desired.clusters[0].settings.patches["ClusterConfiguration"] = patch;
  return desired;
}

Desired encrypted() {
  auto desired = cluster_at(newer);
  desired.clusters[0].settings.encrypt_secrets = true;
  return desired;
}

struct OldEtcd : World {
  OldEtcd() {
    cloud.reports_etcd = true;
    begin_with(cluster_at(older));
  }
};

}  // namespace

TEST_CASE("every host is prepared for its upgrade before the first is cordoned, but for a locked one") {
  World world(cluster_at(older));
  world.api().lock("rack/1");
  Lines prepared;
  world.before_call = [&](const std::string& call) {
    if (call.starts_with("prepare-upgrade ") && disruptions(world).empty())
      prepared.push_back(call.substr(16));
  };
  world.apply(cluster_at(newer));
  std::ranges::sort(prepared);
  CHECK(prepared == Lines{"cp/1", "cp/2", "cp/3", "rack/2"});
}

TEST_CASE("an argument that a component refuses fails the run with nothing drained, and a revert converges") {
  World world(cluster_at(newer));
  CHECK(world.apply(patched(FakeCloud::refused_patch)) == "Failed");
  CHECK(world.status().message == Naming{"--refused"});
  CHECK(disruptions(world).empty());
  CHECK(world.apply(cluster_at(newer)) == "Converged");
}

TEST_CASE("S41: a change that took a control plane down is tried once for a commit, on one node") {
  World world(cluster_at(newer));
  CHECK(world.apply(patched(FakeCloud::crashing_patch)) == "Failed");
  CHECK(world.rerun(5min) == "Waiting");
  CHECK(wait_of(world, wait_reasons::change_failed, "cp/3").message == Naming{"kube-apiserver", "crashing"});
  CHECK(find_stop(world.status().waits) != nullptr);
  CHECK(world.did({"upgrade"}) == Lines{"upgrade cp/3"});
  SUBCASE("a locked node does not pass the change on to the next") {
    world.api().lock("cp/3");
    world.rerun(5min);
    CHECK(world.did({"upgrade", "cordon"}) == Lines{"cordon cp/3", "upgrade cp/3"});
    CHECK(has_wait(world, wait_reasons::change_failed, "cp/2"));
  }
  SUBCASE("a revert puts the node back in service") {
    CHECK(world.apply(cluster_at(newer)) == "Converged");
    CHECK_FALSE(world.api().node("cp/3").unschedulable);
  }
}

TEST_CASE_FIXTURE(
    OldEtcd, "S44: every etcd member gets its patch release, after a snapshot, before the first upgrade") {
  CHECK(apply(cluster_at(newer)) == "Converged");
  const auto steps = did({"upgrade-etcd", "upgrade"});
  CHECK(Lines(steps.begin(), steps.begin() + 4) ==
        Lines{"upgrade-etcd cp/1", "upgrade-etcd cp/2", "upgrade-etcd cp/3", "upgrade cp/3"});
  CHECK(when(*this, "back-up cp/1") < when(*this, "upgrade-etcd cp/1"));
}

TEST_CASE_FIXTURE(OldEtcd, "S6: a locked member that lacks the patch holds back the whole upgrade") {
  api().lock("cp/2");
  CHECK(apply(cluster_at(newer)) == "Waiting");
  CHECK(has_wait(*this, wait_reasons::locked, "cp/2"));
  CHECK(did({"upgrade-etcd", "upgrade", "cordon"}) == Lines{"upgrade-etcd cp/1", "upgrade-etcd cp/3"});
  api().unlock("cp/2");
  CHECK(rerun() == "Converged");
}

TEST_CASE_FIXTURE(OldEtcd, "S19: no member is restarted for its patch while another is down") {
  cloud.etcd().set_healthy(api().node("cp/3").name, false);
  apply(cluster_at(newer));
  // Its own restart costs nothing more, and brings it back.
  CHECK(did({"upgrade-etcd"}) == Lines{"upgrade-etcd cp/3", "upgrade-etcd cp/1", "upgrade-etcd cp/2"});
}

TEST_CASE_FIXTURE(OldEtcd, "etcd is left alone while Kubernetes keeps its minor release of etcd") {
  CHECK(apply(cluster_at({1, 33, 9})) == "Converged");
  CHECK(did({"upgrade-etcd"}).empty());
}

TEST_CASE_FIXTURE(OldEtcd, "a policy that takes etcd past a patch that it lacks is refused") {
  auto desired = cluster_at(older);
  desired.clusters[0].settings.etcd_tag = "3.6.5-0";
  CHECK(apply(desired) == "Refused");
  CHECK(status().risks.front().name == "EtcdTooOld");
  CHECK(status().risks.front().remedy == Naming{"3.5.32-0"});
  desired.clusters[0].settings.etcd_tag = "3.5.32-0";
  CHECK(apply(desired) == "Converged");
}

TEST_CASE_FIXTURE(OldEtcd,
                  "S44: a control host that does not tell its etcd's version holds back the upgrade") {
  cloud.host("cp/1").contact = Contact::Silent;
  CHECK(apply(cluster_at(newer), 5min) == "Waiting");
  CHECK(has_wait(*this, wait_reasons::host_unreachable, "cp/1"));
  CHECK(did({"upgrade"}).empty());
  cloud.host("cp/1").contact = Contact::Answers;
  CHECK(rerun() == "Converged");
}

TEST_CASE_FIXTURE(OldEtcd, "certificates are renewed while a lock holds etcd's patches") {
  api().lock("cp/2");
  for (const auto* node : {"cp/1", "cp/3"}) cloud.host(node).found.certificates_expire = now() + 24h * 10;
  CHECK(apply(cluster_at(newer)) == "Waiting");
  CHECK(did({"renew", "uncordon", "upgrade"}) ==
        Lines{"renew cp/3", "uncordon cp/3", "renew cp/1", "uncordon cp/1"});
}

TEST_CASE("a compute host that is down is not prepared, and so cannot hold the control plane's upgrade") {
  const Policy unrepaired{.repairs = Repairs::None};
  World world(cluster_at(older, unrepaired));
  world.cloud.stop_kubelet("rack/1");
  world.pass(1min);
  world.before_call = [](const std::string& call) {
    if (call == "prepare-upgrade rack/1") throw Error("its disk is full");
  };
  world.apply(cluster_at(newer, unrepaired), 5min);
  CHECK(world.status().version == newer);
}

TEST_CASE("Secrets are encrypted only once every API server can read them") {
  World world(cluster_at(newer));
  world.api().lock("cp/1");
  CHECK(world.apply(encrypted()) == "Waiting");
  CHECK(world.did({"encrypt-secrets"}).empty());
  world.api().unlock("cp/1");
  CHECK(world.rerun() == "Converged");
  CHECK(world.did({"upgrade", "encrypt-secrets"}) ==
        Lines{"upgrade cp/3", "upgrade cp/2", "upgrade cp/1", "encrypt-secrets prod"});
  CHECK(when(world, "uncordon cp/1") < when(world, "encrypt-secrets prod"));
}

TEST_CASE("a kubelet's new serving certificate is approved without a drain, but not under suspend") {
  World world(cluster_at(newer));
  world.cloud.host("rack/1").awaits_certificate = true;
  CHECK(world.apply(cluster_at(newer, {.suspended = true})) == "Waiting");
  CHECK(changes(world).empty());
  CHECK(world.apply(cluster_at(newer)) == "Converged");
  CHECK(changes(world) == Lines{"approve-certificate rack/1"});
}

TEST_CASE("a run takes one snapshot if the last is older than backupInterval, on a healthy member") {
  World world;
  world.use_real_servers();
  const auto desired = at(newer, {hosts("cp", {"h1", "h2", "h3"}, Role::Control)}, {.backup_interval = 6h});
  world.begin_with(desired);
  world.pass(5h);
  CHECK(world.rerun() == "Converged");
  CHECK(changes(world).empty());
  world.pass(1h);
  world.cloud.etcd().set_healthy(world.api().node("cp/1").name, false);
  world.rerun(1min);
  world.rerun(1min);
  CHECK(changes(world) == Lines{"back-up cp/2"});
}

TEST_CASE(
    "a containerd under which the new kubelet cannot start refuses the upgrade, unless repool upgrades it") {
  World world(cluster_at({1, 37, 4}));
  auto& host = world.cloud.host("rack/2");
  host.containerd = Version{1, 7, 24};
  CHECK(world.rerun() == "Converged");
  CHECK(world.status().risks.at(0).name == "ContainerdUntested");
  CHECK(world.apply(cluster_at({1, 38, 0})) == "Refused");
  CHECK(world.status().risks.at(0).name == "ContainerdTooOld");
  CHECK(world.status().risks.at(0).objects == Lines{"Node " + world.api().node("rack/2").name});
  CHECK(disruptions(world).empty());
  host.owns_containerd = true;
  CHECK(world.rerun() == "Converged");
}

}  // namespace repool::test
