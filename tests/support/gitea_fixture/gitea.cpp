#include "tests/support/gitea_fixture/gitea.hpp"

#include <nlohmann/json.hpp>
#include <pwd.h>
#include <unistd.h>

#include <map>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/system.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::string_view fixed_settings = R"(
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[packages]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
)";

// Gitea does not run as root, so root runs it as nobody.
const passwd* other_account() {
  if (geteuid() != 0) return nullptr;
  const auto* account = getpwnam("nobody");
  if (account == nullptr) throw Error("as root, the tests need the user nobody to run Gitea");
  return account;
}

void hand_over(const fs::path& path) {
  const auto* account = other_account();
  if (account != nullptr && chown(path.c_str(), account->pw_uid, account->pw_gid) != 0) {
    throw_system_error("give " + path.string() + " to the user nobody");
  }
}

json answer_of(const http::Response& response) {
  if (!http::succeeded(response)) {
    throw Error("Gitea answered " + std::to_string(response.status) + ": " + response.body);
  }
  return response.body.empty() ? json() : json::parse(response.body);
}

http::Request json_request(const std::string& method, const std::string& url, const std::string& body,
                           const std::string& token) {
  return {.method = method,
          .url = url,
          .headers = {"Authorization: token " + token, "Content-Type: application/json"},
          .body = body,
          .timeout = 2min,
          .idle_timeout = 2min};
}

}  // namespace

Gitea::Gitea() {
  const auto found = find_program("gitea");
  if (!found) throw Error("gitea is not on PATH; run the tests through scripts/setup-ci-tools");
  // Where it is installed may be closed to the user nobody.
  std::error_code cannot_link;
  fs::create_hard_link(fs::canonical(*found), folder_.path() / "gitea", cannot_link);
  if (cannot_link) fs::copy_file(*found, folder_.path() / "gitea");
  hand_over(folder_.path());

  // Another program may take the port between our finding it and Gitea's start.
  for (int tries = 1; !start(); ++tries) {
    if (tries == 3) throw Error("Gitea did not start: " + read_file(folder_.path() / "log"));
  }
  add_user(user());
  token_ = new_token(user(), "write:user,write:repository,write:issue");
  const json repository{
      {"name", "infra"}, {"private", true}, {"auto_init", true}, {"default_branch", "main"}};
  answer_of(client_.send(json_request("POST", api_url() + "/user/repos", repository.dump(), token_)));
}

bool Gitea::start() {
  url_ = ClosedPort().url();
  const auto* account = other_account() != nullptr ? other_account() : getpwuid(geteuid());
  const std::string name = account != nullptr ? account->pw_name : user();
  hand_over(folder_.write("app.ini", "RUN_USER = " + name + "\n[server]\nROOT_URL = " + url_ +
                                         "/\nHTTP_PORT = " + url_.substr(url_.rfind(':') + 1) +
                                         std::string(fixed_settings)));
  auto web = command({"web"});
  web.environment["USER"] = name;
  web.log_file = folder_.path() / "log";
  server_ = std::make_unique<Process>(web);
  const auto settled = [&] {
    try {
      return server_->wait(50ms) || client_.send({.url = url_ + "/api/healthz"}).status == 200;
    } catch (const Unavailable&) {
      return false;
    }
  };
  return eventually(settled, 3min) && !server_->wait(0ms);
}

Command Gitea::command(std::vector<std::string> arguments) const {
  const auto home = folder_.path().string();
  // The signal ends it even if the test crashes.
  std::vector<std::string> line{"setpriv", "--pdeathsig=KILL"};
  if (const auto* account = other_account()) {
    line.insert(line.end(), {"--reuid=" + std::to_string(account->pw_uid),
                             "--regid=" + std::to_string(account->pw_gid), "--clear-groups"});
  }
  line.insert(line.end(), {home + "/gitea", "--work-path", home, "--config", home + "/app.ini"});
  line.insert(line.end(), std::make_move_iterator(arguments.begin()),
              std::make_move_iterator(arguments.end()));
  return {
      .arguments = line,
      .environment = {{"HOME", home}, {"TMPDIR", home}, {"USER", user()}, {"XDG_CONFIG_HOME", std::nullopt}},
      .directory = home};
}

std::string Gitea::administer(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"admin", "user"});
  const auto result = run_process(command(std::move(arguments)), 2min);
  if (result.exit_code != 0) throw Error("gitea admin failed: " + result.output + result.errors);
  return result.output;
}

void Gitea::add_user(const std::string& name) const {
  administer({"create", "--username", name, "--email", name + "@example.com", "--random-password",
              "--must-change-password=false"});
}

std::string Gitea::new_token(const std::string& name, const std::string& scopes) {
  const auto output = administer({"generate-access-token", "--raw", "--username", name, "--token-name",
                                  random_hex(4), "--scopes", scopes});
  return split(output, '\n').back();
}

std::string Gitea::add_reader(const std::string& name) {
  add_user(name);
  answer_of(send("PUT", "/collaborators/" + name, R"({"permission": "read"})"));
  return new_token(name, "read:user,write:repository,write:issue");
}

http::Response Gitea::send(const std::string& method, const std::string& path, const std::string& body,
                           const std::string& token) {
  return client_.send(
      json_request(method, api_url() + "/repos/" + project() + path, body, token.empty() ? token_ : token));
}

std::string Gitea::commit_file(const std::string& branch, const std::string& path,
                               const std::string& content) {
  const auto from = http::succeeded(send("GET", "/branches/" + branch)) ? branch : "main";
  json change{{"branch", from}, {"content", encode_base64(content)}, {"message", "Write " + path}};
  if (from != branch) change["new_branch"] = branch;
  const auto earlier = send("GET", "/contents/" + path + "?ref=" + http::escape(from));
  if (http::succeeded(earlier)) change["sha"] = answer_of(earlier).at("sha");
  const auto* method = http::succeeded(earlier) ? "PUT" : "POST";
  return answer_of(send(method, "/contents/" + path, change.dump())).at("commit").at("sha");
}

int Gitea::open_pull_request(const std::string& branch, const std::string& base) {
  const json request{{"head", branch}, {"base", base}, {"title", "Merge " + branch}};
  const int number = answer_of(send("POST", "/pulls", request.dump())).at("number");
  const auto ref = "/git/refs/pull/" + std::to_string(number) + "/head";
  if (!eventually([&] { return http::succeeded(send("GET", ref)); })) throw Error("Gitea made no " + ref);
  return number;
}

std::string Gitea::merge_pull_request(int number) {
  const auto path = "/pulls/" + std::to_string(number);
  http::Response response;
  // It answers 405 while it still checks whether the branches merge.
  eventually([&] {
    response = send("POST", path + "/merge", R"({"Do": "merge"})");
    return response.status != 405;
  });
  answer_of(response);
  return answer_of(send("GET", path)).at("merge_commit_sha");
}

void Gitea::add_comment(int number, const std::string& body, const std::string& token) {
  answer_of(
      send("POST", "/issues/" + std::to_string(number) + "/comments", json{{"body", body}}.dump(), token));
}

std::vector<Gitea::Comment> Gitea::comments(int number) {
  std::vector<Comment> result;
  for (const auto& one : answer_of(send("GET", "/issues/" + std::to_string(number) + "/comments"))) {
    result.push_back({one.at("user").at("login"), one.at("body")});
  }
  return result;
}

std::vector<Gitea::Status> Gitea::statuses(const std::string& commit) {
  std::map<int, Status> by_index;
  for (int page = 1;; ++page) {
    const auto list =
        answer_of(send("GET", "/statuses/" + commit + "?sort=leastindex&page=" + std::to_string(page)));
    if (list.empty()) break;
    for (const auto& one : list) {
      by_index[one.at("id")] = {one.at("context"), one.at("status"), one.at("description"),
                                one.at("target_url")};
    }
  }
  std::vector<Status> result;
  result.reserve(by_index.size());
  for (const auto& [index, status] : by_index) result.push_back(status);
  return result;
}

}  // namespace repool::test
