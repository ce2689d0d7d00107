#include "tests/integration/git/origin.hpp"

#include <cstdlib>

#include "model/text.hpp"
#include "report/status_report.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"
#include "tests/integration/git/ssh_server.hpp"

namespace repool::test {
namespace {

// The settings of whoever runs the tests must not reach them.
const bool environment_is_clean = [] {
  for (const char* name : {"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_DIR", "GIT_WORK_TREE",
                           "GIT_INDEX_FILE", "GIT_SSH", "GIT_SSH_COMMAND", "SSH_AUTH_SOCK"}) {
    unsetenv(name);
  }
  setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
  setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
  return true;
}();

}  // namespace

std::string output_of(const std::vector<std::string>& arguments) {
  const auto result = run_process({arguments}, 120s);
  if (result.exit_code != 0) throw Error(join(arguments, " ") + " failed: " + result.errors);
  return std::string(trim(result.output));
}

Way each_way() {
  auto way = Way::Path;
  SUBCASE("over a path") { way = Way::Path; }
  SUBCASE("over HTTP") { way = Way::Http; }
  SUBCASE("over SSH") { way = Way::Ssh; }
  return way;
}

Origin::Origin(Way way) : options_{.url = bare()} {
  output_of({"git", "init", "--template=", "--initial-branch=main", "--bare", bare()});
  output_of({"git", "init", "--template=", "--initial-branch=main", work()});
  if (way == Way::Ssh) options_ = SshServer::shared().options_for(bare());
  if (way == Way::Http || way == Way::Https) {
    http.emplace(folder.path(), way == Way::Https);
    options_ = {
        .url = http->url() + "/origin.git", .token = GitHttpServer::token, .ca_file = http->ca_file()};
  }
}

std::string Origin::git(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"git", "-C", bare(), "-c", "user.name=Ada", "-c", "user.email=ada@example.com"});
  return output_of(arguments);
}

std::string Origin::git_in_work(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"-C", work()});
  return git(arguments);
}

std::string Origin::commit(const Files& files, const std::string& ref) const {
  for (const auto& file : files) folder.write("work/" + file.first, file.second);
  git_in_work({"add", "--all"});
  git_in_work({"commit", "--allow-empty", "--message=Change the pools\n\nWith a body."});
  git_in_work({"push", "--force", bare(), "HEAD:" + ref});
  return git_in_work({"rev-parse", "HEAD"});
}

void Origin::hook(const std::string& name, const std::string& script) const {
  const auto file = folder.write("origin.git/hooks/" + name, "#!/bin/sh\n" + script + "\n");
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
}

Lines Origin::status_log() const {
  if (refs("refs/heads/repool/status").empty()) return {};
  return split(git({"log", "--format=%s", "repool/status"}), '\n');
}

Lines Origin::refs(const std::string& prefix) const {
  return split(git({"for-each-ref", "--format=%(refname)", prefix}), '\n');
}

git::RemoteOptions Origin::options() const {
  auto fresh = options_;
  fresh.cache_dir = folder.path() / ("cache-" + random_hex(4));
  return fresh;
}

std::unique_ptr<apply::StatusStore> Origin::status_store(git::StatusStoreOptions status_store_options) const {
  return status_store_at(options(), std::move(status_store_options));
}

std::unique_ptr<apply::StatusStore> status_store_at(const git::RemoteOptions& remote,
                                                    git::StatusStoreOptions options) {
  git::Repository repository(remote);
  options.readme = report::status_readme;
  return git::open_status_store(repository, std::move(options));
}

std::string fetch_error(const git::RemoteOptions& options, const std::string& ref) {
  return error_of([&] { git::Repository(options).fetch(ref); });
}

std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

}  // namespace repool::test
