// The client against a real Gitea.
#include "tests/support/gitea_fixture/gitea.hpp"

#include "forge/forge.hpp"

namespace repool::test {
namespace {

Gitea& shared_gitea() {
  static Gitea gitea;
  return gitea;
}

std::unique_ptr<forge::Forge> gitea_client(int number, const std::string& token = shared_gitea().token()) {
  const auto& gitea = shared_gitea();
  return forge::open_forge({.kind = "gitea",
                            .api_url = gitea.url(),
                            .project = gitea.project(),
                            .pull_request = number,
                            .token = token,
                            .run_url = gitea.url() + "/run"});
}

int new_pull_request(const std::string& branch) {
  shared_gitea().commit_file(branch, branch + ".yaml", "first");
  return shared_gitea().open_pull_request(branch);
}

TEST_CASE("Gitea: a pull request is followed through a push and its merge") {
  auto& gitea = shared_gitea();
  const int number = new_pull_request("follow");
  const auto client = gitea_client(number);
  CHECK(client->pull_request().open);
  CHECK(client->pull_request().base_branch == "main");
  const auto head = gitea.commit_file("follow", "follow.yaml", "second");
  CHECK(eventually([&] { return client->pull_request().head_commit == head; }));
  CHECK(gitea.merge_pull_request(number).size() == head.size());
  CHECK_FALSE(client->pull_request().open);
}

TEST_CASE("Gitea: one comment is kept among more than a page of others, one of them a copy of it") {
  auto& gitea = shared_gitea();
  const int number = new_pull_request("comments");
  const auto ann = gitea.add_reader("ann");
  gitea_client(number, ann)->keep_comment("plan", "Ann's");
  for (int i = 0; i < 55; ++i) gitea.add_comment(number, "Looks good", ann);

  const auto client = gitea_client(number);
  client->keep_comment("plan", "first");
  gitea.add_comment(number, gitea.comments(number).back().body, gitea.token());
  const std::string longest(client->comment_limit(), 'x');
  client->keep_comment("plan", longest);
  const auto comments = gitea.comments(number);
  REQUIRE(comments.size() == 57);
  CHECK(comments.front().body.ends_with("\nAnn's"));
  CHECK(comments.back().author == gitea.user());
  CHECK(comments.back().body.ends_with("\n" + longest));

  // A token that cannot write shows that an unchanged body is not written.
  const auto reader = gitea_client(number, gitea.new_token(gitea.user(), "read:user,read:issue"));
  CHECK_NOTHROW(reader->keep_comment("plan", longest));
  CHECK(error_of([&] { reader->keep_comment("plan", "changed"); }) == Naming{"403"});
}

TEST_CASE("Gitea: a status is written only when it changes") {
  using forge::State;
  auto& gitea = shared_gitea();
  const auto commit = gitea.commit_file("statuses", "statuses.yaml", "first");
  const auto client = gitea_client(0, gitea.new_token(gitea.user(), "write:repository"));
  for (const auto state : {State::Pending, State::Success, State::Success, State::Failure, State::Error}) {
    client->set_status(commit, "repool/reconcile", state, "text");
  }
  Lines states;
  for (const auto& status : gitea.statuses(commit)) {
    states.push_back(status.state);
    CHECK(Lines{status.context, status.description, status.target_url} ==
          Lines{"repool/reconcile", "text", gitea.url() + "/run"});
  }
  CHECK(states == Lines{"pending", "success", "failure", "error"});
}

TEST_CASE("Gitea: a wrong token and a missing pull request are named") {
  CHECK(error_of([] { gitea_client(1, "wrong-token")->pull_request(); }) ==
        Naming{"401", "token", "expired"});
  CHECK(error_of([] { gitea_client(999)->pull_request(); }) == Naming{"999", "404"});
}

}  // namespace
}  // namespace repool::test
