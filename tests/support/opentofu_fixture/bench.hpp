// The real tofu, watched, with a local backend and no way to a registry. While a bench lives, the environment
// leads this program and those that it starts to it. Needs scripts/setup-opentofu.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "providers/opentofu/opentofu.hpp"
#include "support/process/process.hpp"
#include "tests/support/harness/harness.hpp"
#include "tests/support/servers/surroundings.hpp"

namespace repool::test {

class TofuBench {
 public:
  TofuBench();

  const TempDir& folder() const { return folder_; }
  std::filesystem::path states() const { return folder_.path() / "states"; }
  std::filesystem::path cache() const { return folder_.path() / "cache"; }
  // For the policy's backend `local`, as JSON.
  std::string backend_config() const;

  // The module in toy/, for a commit; and its cloud, which the setting `cloud` has to name.
  static std::vector<SourceFile> toy_module();
  std::filesystem::path toy_cloud() const { return folder_.path() / "cloud"; }
  Lines toy_machines() const;
  // `settings` is a JSON object.
  opentofu::Options toy_options(const std::string& cluster, const std::string& settings = "{}") const;

  // The argument lists so far, and how many of them applied a plan.
  Lines commands() const;
  std::size_t applies() const;
  std::string environments() const;
  // The backend's workspaces, sorted, and all that their files hold.
  Lines workspaces() const;
  std::string all_state() const;

  // Runs in place of the next apply of a plan, which is "$@". $BENCH is the bench's folder.
  void replace_next_apply(const std::string& script) const;
  // That apply does its work, but tofu dies before any of it is in the state.
  void lose_next_apply() const;

 private:
  TempDir folder_;
  std::list<ScopedVariable> variables_;
};

}  // namespace repool::test
