#include "model/settings.hpp"
#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

TEST_CASE_FIXTURE(CheckedCluster, "a node warns if it is not Ready or under pressure, but not for a cordon") {
  node("b").unschedulable = true;
  CHECK(verdict("UnhealthyNode") == "none");
  node("a").pressures = {"DiskPressure"};
  node("b").readiness = Readiness::NotReady;
  node("c").readiness = Readiness::Unreachable;
  const auto found = risks("UnhealthyNode");
  REQUIRE(severities_of(found) == "warning,warning,warning");
  CHECK(found[0].objects == Lines{"Node a"});
  CHECK(found[0].message == Naming{"node a", "DiskPressure"});
  CHECK(found[0].nodes == Lines{"a"});
  CHECK(found[1].objects == Lines{"Node b"});
  CHECK(found[1].message == Naming{"node b", "not Ready"});
  CHECK(found[1].nodes.empty());
  CHECK(found[2].objects == Lines{"Node c"});
  CHECK(found[2].message == Naming{"node c", "unreachable"});
}

TEST_CASE_FIXTURE(CheckedCluster,
                  "etcd warns for a sick member, for no quorum, and by the API server's checks") {
  seen.etcd = EtcdView{{{.name = "a", .healthy = true}, {.name = "b", .healthy = true}}};
  CHECK(verdict("UnhealthyEtcd") == "none");
  seen.etcd->members.back().healthy = false;
  CHECK(verdict("UnhealthyEtcd") == "warning");
  CHECK(risk("UnhealthyEtcd").objects == Lines{"etcd member b"});
  CHECK(risk("UnhealthyEtcd").message == Naming{"b", "not healthy"});
  seen.etcd = EtcdView{.problem = "refused after 3 ms"};
  CHECK(risk("UnhealthyEtcd").objects == Lines{"etcd"});
  CHECK(risk("UnhealthyEtcd").message == Naming{"quorum"});
  // The problem's text differs from one look to the next.
  CHECK_FALSE(risk("UnhealthyEtcd").message == Containing{seen.etcd->problem});
  seen.etcd.reset();
  cluster_objects().server.failed_checks = {"etcd"};
  CHECK(risk("UnhealthyEtcd").objects == Lines{"API server"});
  CHECK(risk("UnhealthyEtcd").message == Naming{"readiness", "etcd"});
}

TEST_CASE_FIXTURE(CheckedCluster,
                  "the API server's certificate warns near its end, unless the hosts were asked") {
  cluster_objects().server.certificate_expires = seen.at + renewal_margin;
  CHECK(verdict("CertificatesExpiring") == "none");
  seen.at += 1s;
  CHECK(verdict("CertificatesExpiring") == "warning");
  CHECK(risk("CertificatesExpiring").message == Naming{"2026-03-02"});
  seen.hosts.states["a"] = {};
  CHECK(verdict("CertificatesExpiring") == "none");
}

TEST_CASE_FIXTURE(CheckedCluster,
                  "a lock warns only on a node that is drained, with the command that releases it") {
  node("b").metadata.labels[keys::lock] = "";
  CHECK(verdict("NodeLocked") == "none");
  in_place = {"b"};
  CHECK(verdict("NodeLocked") == "warning");
  CHECK(risk("NodeLocked").remedy == Containing{"`kubectl label node b claudie.io/upgrade-lock-`"});
  CHECK(risk("NodeLocked").nodes == Lines{"b"});
}

TEST_CASE_FIXTURE(CheckedCluster, "what a preflight may not read is said, and not taken to be fine") {
  CHECK(verdict("NotChecked") == "none");
  cluster_objects().unread = {"PersistentVolumes: list is forbidden"};
  CHECK(verdict("NotChecked") == "warning");
  CHECK(risk("NotChecked").message == Containing{"PersistentVolumes: list is forbidden"});
}

}  // namespace
}  // namespace repool::test
