// Logins with few rights, and the files of examples/deploy on a real API server.
#pragma once

#include "tests/e2e/commands/user.hpp"

namespace repool::test {

std::filesystem::path deploy_example(const std::string& name);
// Requires that it succeeds with no warning, and returns its output.
std::string kubectl(ClusterApi& api, Lines arguments, const std::string& input = "");

// A new ServiceAccount that is bound to one ClusterRole, and perhaps to a Role in "default". The rights are
// in force when the constructor returns.
class Login {
 public:
  Login(ClusterApi& api, const std::string& cluster_role, const std::string& role = "");

  // The command, with this login's kubeconfig.
  Command command(Lines arguments) const;
  ProcessResult run(const Lines& arguments) const;
  const std::string& user() const { return user_; }

 private:
  TempDir folder_;
  std::string user_;
};

}  // namespace repool::test
