#include "tests/integration/git/origin.hpp"

namespace repool::test {

TEST_CASE("S35: a commit has a branch only if it was fetched by a branch's name") {
  const Origin origin;
  const auto id = origin.commit({{"a.yaml", "1"}});
  origin.git({"tag", "v1", id});
  origin.git({"update-ref", "refs/pull/7/head", id});
  git::Repository repository(origin.options());
  for (const auto* ref : {"", "HEAD", "main", "heads/main", "refs/heads/main"})
    CHECK(repository.fetch(ref).branch == "main");
  CHECK(repository.fetch("refs/pull/7/head").branch == "refs/pull/7/head");
  CHECK(repository.fetch("v1").branch.empty());
  CHECK(repository.fetch(id).branch.empty());
  origin.git({"update-ref", "--no-deref", "HEAD", id});
  CHECK(repository.fetch("").branch.empty());
}

TEST_CASE("S35: ancestry is told without the other commit, and is unknown in a shallow clone") {
  const Origin origin;
  const auto first = origin.commit({{"a.yaml", "1"}});
  const auto second = origin.commit({{"a.yaml", "2"}});
  const auto third = origin.commit({{"a.yaml", "3"}});
  git::Repository repository(origin.options());
  CHECK(repository.ancestry(repository.fetch("main"), first) == Ancestry::Descends);
  CHECK(repository.ancestry(repository.fetch(first), third) == Ancestry::Older);
  CHECK(repository.ancestry(repository.fetch("main"), "no ID") == Ancestry::Apart);

  auto options = origin.options();
  options.url = origin.folder.path() / "shallow";
  origin.git({"clone", "--depth=1", "file://" + origin.bare().string(), options.url});
  git::Repository shallow(options);
  CHECK(shallow.ancestry(shallow.fetch(""), second) == Ancestry::Descends);
  CHECK(shallow.ancestry(shallow.fetch(""), first) == Ancestry::Unknown);
  origin.git({"-C", options.url, "fetch", "--unshallow"});
  CHECK(shallow.ancestry(shallow.fetch(""), first) == Ancestry::Descends);

  origin.git({"update-ref", "refs/heads/main", first});
  git::Repository fresh(origin.options());
  CHECK_FALSE(fresh.find(third));
  CHECK(fresh.ancestry(fresh.fetch("main"), third) == Ancestry::Apart);
}

TEST_CASE("S30: a clone tells its remote without the login, and how its status branch came to be") {
  using StatusBranch = git::LocalRepository::StatusBranch;
  const Origin origin;
  origin.commit({{"a.yaml", "1"}});
  CHECK(git::inspect_local(origin.bare()).value().remote.empty());
  const std::string clone = origin.folder.path() / "clone";
  origin.git({"clone", "--origin=upstream", origin.bare(), clone});
  origin.git({"-C", clone, "remote", "set-url", "upstream", "https://me:hunter2@127.0.0.1:1/fleet.git"});
  const auto local = git::inspect_local(clone).value();
  CHECK(local.remote == "upstream");
  CHECK(local.shown_url == "https://127.0.0.1:1/fleet.git");
  CHECK(local.status_branch == StatusBranch::Untold);
  origin.git({"-C", clone, "branch", "repool/status"});
  CHECK(git::inspect_local(clone).value().status_branch == StatusBranch::Copied);
  origin.git({"push", clone, origin.commit({{"a.yaml", "2"}}) + ":refs/heads/repool/status"});
  CHECK(git::inspect_local(clone).value().status_branch == StatusBranch::Pushed);
}

}  // namespace repool::test
