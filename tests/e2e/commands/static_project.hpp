// A repository of static hosts that never answer. Its SSH configuration dials nothing, and notes each host.
#pragma once

#include "tests/e2e/commands/user.hpp"

namespace repool::test {

class StaticProject : public Project {
 public:
  StaticProject();

  // The cluster "shop" with these control hosts, whose key is in this secret.
  static std::string manifest(const Lines& hosts, const std::string& secret = "login");
  std::string file(const std::string& name) const { return folder.path() / name; }
  // A command with the secrets and the SSH configuration, and by default with this repository.
  ProcessResult real(const Lines& arguments) const;
  // The hosts that ssh was to connect to since the last call, sorted.
  Lines dialled() const;

  TempDir folder;
};

}  // namespace repool::test
