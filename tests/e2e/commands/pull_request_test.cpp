#include "model/text.hpp"
#include "tests/e2e/commands/user.hpp"
#include "tests/integration/forge/stand_ins/stand_in.hpp"
#include "tests/support/gitea_fixture/gitea.hpp"

namespace repool::test {
namespace {

// A pull request, number 7, on a repository that repool has never reconciled.
class OpenRequest {
 public:
  explicit OpenRequest(const std::string& kind) : forge(kind), kind_(kind) {
    project.push({{"web", 2}});
    run_git(project.work_tree(), {"branch", "change"});
  }

  void propose(const std::string& file, const std::string& content) {
    const auto work = project.work_tree();
    run_git(work, {"switch", "change"});
    write_file(work / file, content);
    run_git(work, {"add", "."});
    run_git(work, {"commit", "-m", "Propose"});
    run_git(work, {"push", project.remote(),
                   kind_ == "github" ? "HEAD:refs/pull/7/head" : "HEAD:refs/merge-requests/7/head"});
    forge.change([&](ForgeContent& held) { held.head_commit = run_git(work, {"rev-parse", "HEAD"}); });
    run_git(work, {"switch", "main"});
  }

  // As that forge's CI would run it.
  ProcessResult comment() {
    auto command =
        repool_command({"plan", "--repo", project.remote(), "--comment", "-v", "--cache-dir", cache_.path()});
    const auto settings = forge.settings();
    const StringMap github{{"GITHUB_ACTIONS", "true"},
                           {"GITHUB_API_URL", settings.api_url},
                           {"GITHUB_REPOSITORY", settings.project},
                           {"GITHUB_REF", "refs/pull/7/merge"},
                           {"GITHUB_TOKEN", settings.token}};
    const StringMap gitlab{{"GITLAB_CI", "true"},
                           {"CI_API_V4_URL", settings.api_url},
                           {"CI_PROJECT_ID", settings.project},
                           {"CI_MERGE_REQUEST_IID", "7"},
                           {"GITLAB_TOKEN", settings.token}};
    for (const auto& [name, value] : kind_ == "github" ? github : gitlab) command.environment[name] = value;
    return run_process(command, 2min);
  }

  std::string body() const {
    REQUIRE(forge.content().comments.size() == 1);
    return forge.content().comments[0].body;
  }
  std::string state() const { return forge.content().statuses.back().state; }

  Project project{"shop"};
  ForgeStandIn forge;

 private:
  std::string kind_;
  TempDir cache_;
};

}  // namespace

TEST_CASE("on Gitea one comment follows two pushes, and the merge is reconciled and gets its status") {
  Gitea gitea;
  const Project cleans_up("forged");
  const TempDir folder;
  const auto run = [&](Lines arguments) {
    arguments.insert(arguments.end(),
                     {"--sandbox", shared_sandbox().dir(), "--cache-dir", folder.path() / "cache", "-v",
                      "--forge", "gitea", "--forge-url", gitea.url(), "--forge-project", gitea.project()});
    auto command = repool_command(arguments);
    command.environment["REPOOL_FORGE_TOKEN"] = gitea.token();
    if (arguments[0] == "reconcile") command.environment["REPOOL_GIT_TOKEN"] = gitea.token();
    const auto result = run_process(command, 5min);
    INFO(result.errors);
    REQUIRE(result.exit_code == 0);
    CHECK((result.output + result.errors).find(gitea.token()) == std::string::npos);
  };
  const Lines reconcile{"reconcile", "--repo", gitea.clone_url(), "--commit-status"};
  gitea.commit_file("main", "cluster.yaml", manifest_text("forged", {{"old", 1}}));
  run(reconcile);

  int number = 0;
  for (const int count : {1, 2}) {
    const auto head =
        gitea.commit_file("change", "cluster.yaml", manifest_text("forged", {{"new", count, "debian-12"}}));
    if (number == 0) number = gitea.open_pull_request("change");
    const auto checkout = folder.path() / ("job-" + std::to_string(count));
    const auto login = "Authorization: token " + gitea.token();
    run_git(folder.path(), {"-c", "http.extraHeader=" + login, "clone", "--depth=1", "--branch=change",
                            gitea.clone_url(), checkout});
    REQUIRE(eventually([&] {
      return run_git(checkout, {"-c", "http.extraHeader=" + login, "ls-remote", "origin", "refs/pull/*/head"})
          .starts_with(head);
    }));
    run({"plan", "--repo", checkout, "--comment", "--pull-request", std::to_string(number)});
    REQUIRE(gitea.comments(number).size() == 1);
    CHECK(has_line(gitea.comments(number)[0].body,
                   Naming{"###", std::to_string(count) + " to create", "0 to update", "1 to remove"}));
    CHECK(gitea.comments(number)[0].body == Containing{"against the recorded status"});
    CHECK(gitea.statuses(head).at(0).context == "repool/plan");
  }

  const auto merge = gitea.merge_pull_request(number);
  run(reconcile);
  run(reconcile);
  CHECK(cleans_up.machines() ==
        Lines{cleans_up.node("control", 1), cleans_up.node("new", 1), cleans_up.node("new", 2)});
  REQUIRE(gitea.statuses(merge).size() == 1);
  CHECK(gitea.statuses(merge)[0].context == "repool/reconcile");
  CHECK(gitea.statuses(merge)[0].state == "success");
}

TEST_CASE(
    "a stale pull request is planned as merged, against the base's manifests where there is no status") {
  for (const std::string kind : {"github", "gitlab"}) {
    OpenRequest request(kind);
    request.propose("notes.txt", "unrelated");
    request.project.push({{"web", 5}});
    CHECK(request.comment().exit_code == 0);
    // The sandbox's Kubernetes has ended, which is a warning.
    CHECK(request.body() == Containing{"### No machine changes"});
    CHECK(request.state() == "success");

    const auto head = request.forge.content().head_commit;
    const auto by_flags =
        request.project.run({"plan", "--ref", head, "--merge-into", "main", "-o", "markdown"});
    CHECK(by_flags.output.starts_with("### No machine changes"));
  }
}

TEST_CASE("in a checkout of depth 1, HEAD is the checkout's own commit") {
  OpenRequest request("github");
  request.propose("cluster.yaml", manifest_text("shop", {{"web", 3}}));
  run_git(request.project.work_tree(), {"push", request.project.remote(), "change"});
  const TempDir job;
  run_git(job.path(), {"clone", "--depth=1", "--branch=change", "file://" + request.project.remote().string(),
                       "checkout"});
  const auto result = repool({"plan", "--repo", job.path() / "checkout", "--ref", "HEAD", "--merge-into",
                              "main", "--cache-dir", job.path() / "cache"});
  CHECK(result.output == Naming{"Plan", "1 to create"});
}

TEST_CASE("a refused manifest, a conflict and a failure are each commented in place of the last plan") {
  OpenRequest request("github");
  request.propose("cluster.yaml", manifest_text("shop", {{"web", 2, "debian-12"}}));
  CHECK(request.comment().exit_code == 3);
  CHECK(request.body() == Containing{"**ImmutableField**"});

  request.propose("cluster.yaml", manifest_text("shop", {{"web", -1}}));
  CHECK(request.comment().exit_code == 3);
  CHECK(request.body() == Containing{"- `cluster.yaml:15:"});

  request.project.push({{"web", 5}});
  CHECK(request.comment().exit_code == 3);
  CHECK(has_line(request.body(), Naming{"`cluster.yaml`", "merge conflict"}));
  CHECK(request.state() == "failure");

  request.forge.change([](ForgeContent& content) { content.base_branch = "no-such-branch"; });
  CHECK(request.comment().exit_code == 1);
  CHECK(request.body() == Containing{"Could not be planned"});
  CHECK(request.state() == "error");
}

TEST_CASE("S30: planning a pull request shows no secret, and contacts no address that it supplies") {
  OpenRequest request("github");
  const ForgeStandIn listener("github");
  auto manifest = manifest_text("shop", {{"web", 2}, {"more", 1, "'@everyone <img src=x>'"}});
  manifest.insert(manifest.find("secretRef"),
                  "templates: {repository: '" + listener.url() + "/t.git', path: p, tag: v1}, ");
  request.propose("cluster.yaml", manifest);
  request.propose(".gitmodules", "[submodule \"s\"]\n\tpath = s\n\turl = " + listener.url() + "/s.git\n");
  const std::string secret =
      "apiVersion: v1\nkind: Secret\nmetadata: {name: token, namespace: infra}\nstringData:\n  credentials: ";
  for (const auto& value : {"MARKER-4711\n", "\"MARKER-4711\n  broken: [\n"}) {
    request.propose("secret.yaml", secret + value);
    const auto result = request.comment();
    for (const auto& text : {result.output, result.errors, request.body()}) {
      CHECK(text.find("MARKER-4711") == std::string::npos);
      CHECK(text.find(request.forge.content().token) == std::string::npos);
    }
  }
  CHECK(listener.requests().empty());
}

TEST_CASE("with --allowed-signers only a commit that a trusted key has signed is applied") {
  Project project("signed");
  const TempDir keys;
  for (const char* name : {"trusted", "stranger"}) {
    REQUIRE(run_process({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys.path() / name}}, 1min)
                .exit_code == 0);
  }
  const auto signers = keys.write("signers", "tester@example.com " + read_file(keys.path() / "trusted.pub"));
  const auto reconcile = [&](int count, const std::string& key) {
    project.push({{"web", count}});
    if (!key.empty()) {
      run_git(project.work_tree(),
              {"-c", "gpg.format=ssh", "-c", "user.signingKey=" + (keys.path() / key).string(), "commit",
               "--allow-empty", "-S", "-m", "Sign"});
      run_git(project.work_tree(), {"push", project.remote(), "main"});
    }
    return project.run({"reconcile", "--allowed-signers", signers}).exit_code;
  };
  CHECK(reconcile(1, "") == 3);
  CHECK(project.machines() == Lines{});
  CHECK(reconcile(1, "trusted") == 0);
  CHECK(reconcile(2, "stranger") == 3);
  CHECK(project.machines().size() == 2);
  CHECK(project.status()["risks"][0]["name"] == "UntrustedCommit");
  CHECK(project.run({"reconcile", "--allowed-signers", ""}).exit_code == 1);
  auto by_variable = project.command({"reconcile"});
  by_variable.environment["REPOOL_ALLOWED_SIGNERS"] = "";
  CHECK(run_process(by_variable, 2min).exit_code == 1);
}

}  // namespace repool::test
