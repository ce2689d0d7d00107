// A real bare repository to act as the remote, and the ways of reaching it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "git/status/status_store.hpp"
#include "tests/integration/git/git_http_server.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {

// A program's output, trimmed. Throws if it fails.
std::string output_of(const std::vector<std::string>& arguments);

enum class Way { Path, Http, Https, Ssh };

// Makes a subcase for each way, and returns that of the current one. The test may have no other subcases.
Way each_way();

using Files = std::map<std::string, std::string>;

class Origin {
 public:
  // It starts with no commit, and HEAD names the branch main.
  explicit Origin(Way way = Way::Path);

  std::filesystem::path bare() const { return folder.path() / "origin.git"; }
  std::filesystem::path work() const { return folder.path() / "work"; }
  std::string git(std::vector<std::string> arguments) const;
  std::string git_in_work(std::vector<std::string> arguments) const;

  // Commits these files and whatever else is in the work tree, pushes that to `ref`, and returns its ID.
  std::string commit(const Files& files, const std::string& ref = "refs/heads/main") const;
  // Installs a shell script as a hook. It runs in the bare repository.
  void hook(const std::string& name, const std::string& script) const;
  // The subjects on the status branch, newest first.
  Lines status_log() const;
  Lines refs(const std::string& prefix) const;

  // With a valid login, and a cache that nothing has used.
  git::RemoteOptions options() const;
  std::unique_ptr<apply::StatusStore> status_store(git::StatusStoreOptions status_store_options = {}) const;

  TempDir folder;
  std::optional<GitHttpServer> http;

 private:
  git::RemoteOptions options_;
};

std::unique_ptr<apply::StatusStore> status_store_at(const git::RemoteOptions& remote,
                                                    git::StatusStoreOptions options = {});
std::string fetch_error(const git::RemoteOptions& options, const std::string& ref = "");
inline bool fails_for_good(const std::function<void()>& action) {
  return failure_of(action).starts_with("Error: ");
}
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

}  // namespace repool::test
