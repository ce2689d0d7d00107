// Flags and CI variables. Nothing here sends a request.
#include <unistd.h>

#include <list>
#include <map>

#include "forge/address.hpp"
#include "forge/forge.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {
namespace {

using forge::Settings;
using Variables = std::map<std::string, std::string>;

// Only these variables, even if the tests themselves run in a CI.
class OnlyVariables {
 public:
  explicit OnlyVariables(const Variables& wanted) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      values_[text.substr(0, text.find('='))] = std::nullopt;
    }
    for (const auto& [name, value] : wanted) values_[name] = value;
    for (const auto& [name, value] : values_) scopes_.emplace_back(name.c_str(), value);
  }

 private:
  std::map<std::string, std::optional<std::string>> values_;
  std::list<ScopedVariable> scopes_;
};

Lines filled(const Variables& variables, const Settings& given = {}) {
  const OnlyVariables scope(variables);
  const auto found = forge::from_environment(given);
  return {found.kind,  found.api_url, found.project,  std::to_string(found.pull_request),
          found.token, found.run_url, found.clone_url};
}

Variables in_actions(Variables more = {}) {
  more.insert({{"GITHUB_ACTIONS", "true"},
               {"GITHUB_API_URL", "https://hub.test/api/v3"},
               {"GITHUB_SERVER_URL", "https://hub.test"},
               {"GITHUB_REPOSITORY", "team/infra"},
               {"GITHUB_REF", "refs/pull/7/merge"},
               {"GITHUB_RUN_ID", "900"},
               {"GITHUB_RUN_NUMBER", "3"},
               {"GITHUB_TOKEN", "job-token"}});
  return more;
}

std::string refusal_of(const Settings& settings) {
  return error_of([&] { forge::open_forge(settings); });
}

TEST_CASE("outside a CI only repool's own variable is read") {
  CHECK(filled({{"GITHUB_TOKEN", "job-token"}}) == Lines{"", "", "", "0", "", "", ""});
  CHECK(filled({{"REPOOL_FORGE_TOKEN", "own-token\n"}})[4] == "own-token");
}

TEST_CASE("the variables of Actions fill the settings") {
  CHECK(filled(in_actions()) == Lines{"github", "https://hub.test/api/v3", "team/infra", "7", "job-token",
                                      "https://hub.test/team/infra/actions/runs/900",
                                      "https://hub.test/team/infra.git"});
  CHECK(filled(in_actions({{"GITHUB_TOKEN", ""}, {"GH_TOKEN", "gh-token"}}))[4] == "gh-token");
  CHECK(filled(in_actions({{"REPOOL_FORGE_TOKEN", "own-token"}}))[4] == "own-token");
  CHECK(filled(in_actions({{"REPOOL_FORGE_TOKEN", "own-token"}}), {.token = "file-token"})[4] ==
        "file-token");
  CHECK(filled(in_actions(), {.pull_request = 9})[3] == "9");
}

TEST_CASE("Gitea and Forgejo are told from GitHub, whose variables they set too") {
  CHECK(filled(in_actions({{"GITEA_ACTIONS", "true"}}))[0] == "gitea");
  CHECK(filled(in_actions({{"FORGEJO_ACTIONS", "true"}}))[0] == "gitea");
  CHECK(
      filled(in_actions({{"GITHUB_API_URL", "https://hub.test/api/v1"}, {"GITHUB_REF", "refs/pull/7/head"}}),
             {.kind = "forgejo"}) == Lines{"forgejo", "https://hub.test/api/v1", "team/infra", "7",
                                           "job-token", "https://hub.test/team/infra/actions/runs/3",
                                           "https://hub.test/team/infra.git"});
}

TEST_CASE("S30: an event gives the pull request's number and no address") {
  const TempDir folder;
  const auto with_event = [&](const std::string& event) {
    return filled(
        in_actions({{"GITHUB_REF", "refs/heads/main"}, {"GITHUB_EVENT_PATH", folder.write("e", event)}}));
  };
  CHECK(with_event(
            R"({"pull_request": {"number": 7, "head": {"repo": {"clone_url": "https://fork.test/x"}}}})") ==
        filled(in_actions()));
  CHECK(with_event(R"({"issue": {"number": 8, "pull_request": {}}})")[3] == "8");
  for (const auto* event :
       {R"({"issue": {"number": 8}})", R"({"pull_request": {"number": 1e30}})", "[]", "{"}) {
    CHECK(with_event(event)[3] == "0");
  }
  CHECK(filled(in_actions({{"GITHUB_REF", ""}, {"GITHUB_EVENT_PATH", folder.path() / "none"}}))[3] == "0");
}

TEST_CASE("in GitLab CI the merge request's project comes before the pipeline's") {
  Variables variables{{"CI_API_V4_URL", "https://lab.test/api/v4"},
                      {"CI_PROJECT_ID", "43"},
                      {"CI_PROJECT_URL", "https://lab.test/ann/infra"},
                      {"CI_JOB_URL", "https://lab.test/job"},
                      {"CI_JOB_TOKEN", "job-token"}};
  CHECK(filled(variables) == Lines{"gitlab", "https://lab.test/api/v4", "43", "0", "", "https://lab.test/job",
                                   "https://lab.test/ann/infra.git"});
  variables.insert({{"CI_MERGE_REQUEST_PROJECT_ID", "42"},
                    {"CI_MERGE_REQUEST_PROJECT_PATH", "team/infra"},
                    {"CI_MERGE_REQUEST_PROJECT_URL", "https://lab.test/team/infra"},
                    {"CI_MERGE_REQUEST_IID", "7"},
                    {"GITLAB_TOKEN", "lab-token"}});
  CHECK(filled(variables) == Lines{"gitlab", "https://lab.test/api/v4", "42", "7", "lab-token",
                                   "https://lab.test/job", "https://lab.test/team/infra.git"});
  CHECK(filled(variables, {.project = "team/infra"})[3] == "7");
}

TEST_CASE("S30: a CI's token is not taken for another forge") {
  CHECK(filled(in_actions(), {.api_url = "https://other.test"})[4].empty());
  CHECK(filled(in_actions(), {.kind = "gitlab"})[4].empty());
  CHECK(filled(in_actions(), {.api_url = "https://HUB.test/"})[4] == "job-token");
}

TEST_CASE("a CI's pull request and clone URL are not taken for another project") {
  const auto found = filled(in_actions(), {.project = "team/other"});
  CHECK(found[3] == "0");
  CHECK(found[6].empty());
}

TEST_CASE("what is missing or wrong is named by its flag") {
  const OnlyVariables scope(Variables{{"CI_JOB_TOKEN", "job-token"}});
  const std::string url = "https://hub.test";
  CHECK(refusal_of({}) == Naming{"--forge", "CI"});
  CHECK(refusal_of({"svn"}) == Naming{"--forge", "svn", "github", "gitlab", "gitea", "forgejo"});
  CHECK(refusal_of({"github"}) == Naming{"--forge-url", "address"});
  CHECK(refusal_of({"github", url}) == Naming{"--forge-project", "project"});
  CHECK(refusal_of({"github", url, "a/b"}) == Naming{"REPOOL_FORGE_TOKEN"});
  CHECK(refusal_of({"gitlab", url, "a/b"}) == Naming{"CI_JOB_TOKEN", "GITLAB_TOKEN"});
  CHECK(refusal_of({"gitlab", url, "a/b", 7, "job-token"}) == Naming{"CI_JOB_TOKEN", "GITLAB_TOKEN"});
  CHECK(refusal_of({"github", url, "a/b", 7, "two\nlines"}) == Naming{"--forge-token-file", "ASCII"});
  for (const auto* project : {"infra", "a/b/c", "../user"}) {
    CHECK(refusal_of({"github", url, project, 7, "some-token"}) == Naming{"--forge-project", "OWNER/NAME"});
  }
  CHECK(refusal_of({"gitlab", url, "..", 7, "some-token"}) == Naming{"--forge-project", "GROUP/NAME"});
}

TEST_CASE("the API's root is found from a forge's front page") {
  using forge::api_root;
  using forge::Kind;
  CHECK(api_root(Kind::GitHub, "https://github.com/") == "https://api.github.com");
  CHECK(api_root(Kind::GitHub, "https://api.github.com") == "https://api.github.com");
  CHECK(api_root(Kind::GitHub, "https://hub.test") == "https://hub.test/api/v3");
  CHECK(api_root(Kind::GitLab, "https://lab.test/api/v4/") == "https://lab.test/api/v4");
  CHECK(api_root(Kind::Gitea, "http://[::1]:3000/git") == "http://[::1]:3000/git/api/v1");
}

TEST_CASE("S30: plain http is refused except to loopback, and so is a URL with a login") {
  const auto refusal = [](const char* url) {
    return error_of([&] { forge::api_root(forge::Kind::Gitea, url); });
  };
  for (const auto* url : {"http://hub.test", "http://127.0.0.1.hub.test", "http://localhost.hub.test:80"}) {
    CHECK(refusal(url) == Naming{"--forge-url", "http", "token"});
  }
  for (const auto* url : {"http://localhost:pw@hub.test", "hub.test", "https://", "https://hub.test/?a=b"}) {
    CHECK(refusal(url) == Naming{"--forge-url", "https://HOST[:PORT][/PATH]"});
    // It may hold a password, so none of it is quoted.
    for (const auto* part : {"pw", "hub.test", "a=b"}) CHECK_FALSE(refusal(url) == Naming{part});
  }
}

}  // namespace
}  // namespace repool::test
