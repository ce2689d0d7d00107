// Which static hosts a plan asks. tests/lab has a foreign one.
#include "tests/e2e/commands/static_project.hpp"

namespace repool::test {

TEST_CASE_FIXTURE(StaticProject, "a live plan warns of a new host that does not answer, if it has its key") {
  push_text(manifest({"192.0.2.1"}));
  for (const char* command : {"plan", "preflight"}) {
    CHECK(has_line(real({command}).output, {"NotObserved", "192.0.2.1 does not answer"}));
    CHECK(dialled() == Lines{"192.0.2.1"});
  }
  CHECK(real({"plan", "--offline"}).exit_code == 0);
  push_text(manifest({"192.0.2.1"}, "mislaid"));
  const auto without_key = real({"plan"});
  CHECK(without_key.exit_code == 0);
  CHECK(has_line(without_key.errors, {"not checked", "mislaid"}));
  CHECK(dialled() == Lines{});
}

TEST_CASE_FIXTURE(StaticProject,
                  "S30: a plan asks no host of a merge, a branch or a clone, unless it is told to") {
  push_text(manifest({"192.0.2.1"}));
  Lines recorded;
  SUBCASE("the cluster is new") {}
  SUBCASE("the cluster has a status") {
    REQUIRE(real({"reconcile", "--timeout", "1s"}).exit_code == 0);
    recorded = dialled();
    REQUIRE(recorded == Lines{"192.0.2.1"});
  }
  write("cluster.yaml", manifest({"192.0.2.1", "192.0.2.66"}));
  run_git(work_tree(), {"commit", "--all", "-m", "Add a host"});
  run_git(work_tree(), {"push", remote(), "main:proposal"});
  run_git(work_tree(), {"remote", "add", "origin", remote()});
  const auto asked_by = [&](const Lines& arguments) {
    CHECK(real(arguments).exit_code == 0);
    return dialled();
  };
  CHECK(asked_by({"plan", "--ref", "proposal", "--merge-into", "main"}) == recorded);
  CHECK(asked_by({"plan", "--ref", "proposal"}) == recorded);
  CHECK(asked_by({"plan", "--repo", work_tree()}) == Lines{});
  CHECK(real({"plan", "--ref", "proposal", "--merge-into", "main", "--check-hosts"}).exit_code == 1);
  CHECK(dialled() == Lines{});
  const Lines both{"192.0.2.1", "192.0.2.66"};
  CHECK(asked_by({"plan", "--ref", "proposal", "--check-hosts"}) == both);
  run_git(work_tree(), {"push", remote(), "main"});
  CHECK(asked_by({"plan"}) == both);
}

}  // namespace repool::test
