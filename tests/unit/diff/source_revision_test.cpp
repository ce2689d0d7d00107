#include "diff/state/source_revision.hpp"

#include "diff/scope.hpp"
#include "tests/unit/diff/plans.hpp"

namespace repool::test {
namespace {

// "prod" has applied commit b0b0b0b from main, where its documents are in prod/.
struct Followed {
  explicit Followed(const std::string& path = "prod") {
    record.source_path = source_revision.path = path;
    record.source_branch = "main";
    record.observed_commit = record.applied_commit = lineage.applied_commit;
    source_revision.ask_git = [this](const ClusterRecord&) { return lineage; };
  }

  std::string refusal() const {
    return diff::source_refusal(source_revision, &record).value_or(Risk{"none"}).name;
  }
  bool refuses_plan() const {
    const auto risk = diff::source_risk_in_plan(source_revision, &record);
    return risk && risk->severity == Severity::Blocker;
  }
  bool reads_as_removed(const std::set<std::string>& allow_destroy = {}) const {
    auto desired = no_clusters(allow_destroy);
    Recorded recorded{{"prod", record}};
    diff::keep_to_source(source_revision, desired, recorded);
    CHECK((desired.allow_destroy.empty() || !recorded.empty()));
    return !recorded.empty();
  }

  ClusterRecord record = diff::converged_records(prod({compute("web", 2)})).at("prod");
  diff::Lineage lineage{.applied_commit = "b0b0b0b0b0b0b0b0",
                        .branch = "main",
                        .applied_files = {"prod/cluster.yaml", "prod/policy.yaml"},
                        .manifest_file = "prod/cluster.yaml"};
  diff::SourceRevision source_revision{.commit = "c0c0c0c0", .branch = "main"};
};

}  // namespace

TEST_CASE("S35: another branch is refused, and can still be planned") {
  Followed cluster;
  CHECK(cluster.refusal() == "none");
  cluster.source_revision.branch = "feature";
  CHECK(cluster.refusal() == "WrongBranch");
  CHECK_FALSE(diff::may_record_refusal(cluster.source_revision, &cluster.record));
  cluster.lineage.ancestry = Ancestry::Apart;
  CHECK_FALSE(cluster.refuses_plan());
}

TEST_CASE("S35: a tag or a commit ID passes only if it descends from the applied commit") {
  Followed cluster;
  cluster.source_revision.branch.clear();
  CHECK(cluster.refusal() == "none");
  for (const auto ancestry : {Ancestry::Older, Ancestry::Apart, Ancestry::Unknown}) {
    cluster.lineage.ancestry = ancestry;
    CHECK(cluster.refusal() == "OlderCommit");
    CHECK(cluster.refuses_plan() == (ancestry == Ancestry::Older));
    CHECK_FALSE(diff::may_record_refusal(cluster.source_revision, &cluster.record));
  }
  diff::follow(cluster.record, cluster.source_revision);
  CHECK(cluster.record.source_branch == "main");
}

TEST_CASE("S35: the cluster's own branch is refused once it has gone back, and its status says so") {
  Followed cluster;
  cluster.lineage.ancestry = Ancestry::Apart;
  CHECK(cluster.refusal() == "OlderCommit");
  CHECK(cluster.refuses_plan());
  CHECK(diff::may_record_refusal(cluster.source_revision, &cluster.record));
}

TEST_CASE("S35: another path passes only if it reads the same documents") {
  const auto refusal = [](const std::string& applied, const std::string& path, const std::string& file) {
    Followed cluster(applied);
    cluster.source_revision.path = path;
    cluster.lineage.manifest_file = file;
    return cluster.refusal();
  };
  CHECK(refusal("prod", "staging", "staging/cluster.yaml") == "WrongPath");
  CHECK(refusal("prod", "prod-2", "prod-2/cluster.yaml") == "WrongPath");
  CHECK(refusal(".", "staging", "staging/cluster.yaml") == "WrongPath");
  CHECK(refusal("prod", ".", "staging/cluster.yaml") == "WrongPath");
  CHECK(refusal("prod", "prod/cluster.yaml", "prod/cluster.yaml") == "WrongPath");
  CHECK(refusal("prod", ".", "prod/cluster.yaml") == "none");
  CHECK(refusal(".", "prod", "prod/cluster.yaml") == "none");
  CHECK(refusal(".", ".", "moved/cluster.yaml") == "none");
}

TEST_CASE("S35: --move-from moves a cluster once, and only from the commit that it names") {
  Followed cluster;
  cluster.source_revision.branch = "release";
  cluster.source_revision.path = "envs/prod";
  CHECK(diff::source_refusal(cluster.source_revision, &cluster.record).value().remedy ==
        Containing{"--move-from b0b0b0b0b0b0"});
  cluster.source_revision.move_from = {"a0a0a0a"};
  CHECK(cluster.refusal() == "WrongPath");
  cluster.source_revision.move_from.emplace_back("b0b0b0b");
  CHECK(cluster.refusal() == "none");
  diff::follow(cluster.record, cluster.source_revision);
  cluster.source_revision.ask_git = nullptr;
  cluster.source_revision.branch = "main";
  CHECK(cluster.refusal() == "WrongBranch");
}

TEST_CASE("a cluster for which nothing was made belongs to no source") {
  Followed cluster;
  cluster.record.nodes.clear();
  cluster.source_revision.branch = "feature";
  CHECK(cluster.refusal() == "none");
}

TEST_CASE("S35: a cluster is gone only from its own branch and path") {
  Followed cluster(".");
  CHECK(cluster.reads_as_removed());
  SUBCASE("another branch") {
    cluster.source_revision.branch = "stage";
    CHECK_FALSE(cluster.reads_as_removed({"prod"}));
    cluster.source_revision.move_from = {"b0b0b0b"};
    CHECK_FALSE(cluster.reads_as_removed());
    CHECK(cluster.reads_as_removed({"prod"}));
  }
  SUBCASE("a tag") {
    cluster.source_revision.branch.clear();
    CHECK(cluster.reads_as_removed());
    cluster.lineage.is_on_branch = false;
    CHECK_FALSE(cluster.reads_as_removed());
  }
  SUBCASE("a folder with a copy of its InputManifest") {
    cluster.source_revision.path = "staging";
    CHECK_FALSE(cluster.reads_as_removed({"prod"}));
  }
  SUBCASE("another history, while the status has no branch") {
    cluster.record.source_branch = cluster.lineage.branch = "";
    CHECK(cluster.reads_as_removed());
    cluster.lineage.ancestry = Ancestry::Apart;
    CHECK_FALSE(cluster.reads_as_removed({"prod"}));
  }
}

TEST_CASE("S30: a branch and a path stay one word each in a remedy") {
  Followed cluster("my prod; x");
  cluster.lineage.branch = "a$(b)";
  cluster.source_revision.branch = "feature";
  CHECK(diff::source_refusal(cluster.source_revision, &cluster.record).value().remedy ==
        Containing{"--ref='a$(b)'"});
  cluster.source_revision.path = "staging";
  CHECK(diff::source_refusal(cluster.source_revision, &cluster.record).value().remedy ==
        Containing{"--path='my prod; x'"});
}

}  // namespace repool::test
