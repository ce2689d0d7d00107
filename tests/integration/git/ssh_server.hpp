// A real sshd on loopback, run as the current user and shared by all tests.
#pragma once

#include <optional>
#include <string>

#include "git/repository.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// A loopback port. Connections to it succeed, and hear nothing unless someone accepts them.
struct ListeningPort {
  ListeningPort();

  Descriptor socket;
  std::string number;
};

class SshServer {
 public:
  // From the first call on, `ssh` reads this server's client configuration in place of the user's. That has
  // the host alias "forge", and asks for no checks of host keys.
  static SshServer& shared();

  git::RemoteOptions options_for(const std::filesystem::path& repository) const;
  // The keys "ed25519" and "rsa" may log in, and "stranger" may not.
  std::filesystem::path key(const std::string& name) const { return folder_.path() / name; }
  // A line of known_hosts that gives this server that key.
  std::string known_as(const std::string& key_name) const;

 private:
  SshServer();
  bool start();
  void configure_client() const;

  TempDir folder_;
  std::string port_;
  std::optional<Process> daemon_;
};

}  // namespace repool::test
