// A real sshd on loopback, as a host. It is this machine, so tests run nothing on it that changes a system.
#pragma once

#include <optional>
#include <string>

#include "hosts/ssh/ssh.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

inline int port_of(const std::string& url) { return std::stoi(url.substr(url.rfind(':') + 1)); }

class Sshd {
 public:
  explicit Sshd(const std::string& settings = "");

  // On the same port, with the key of that name and more settings.
  void restart(const std::string& host_key, const std::string& settings = "");
  // Makes a key, with more arguments for ssh-keygen. "host" and "login" exist from the start.
  void make_key(const std::string& name, const Lines& arguments = {}) const;
  std::string public_key(const std::string& name) const;
  std::filesystem::path file(const std::string& name) const { return folder_.path() / name; }
  // Makes the user's known_hosts give this server that key.
  void make_known_as(const std::string& key, const std::string& marker = "") const;

  // By the alias "server". A secret's name is that of a key.
  HostLogin login() const;
  hosts::SshSetup setup() const;
  int logins();
  int port() const { return port_; }

 private:
  bool start(const std::string& host_key, const std::string& settings);

  TempDir folder_;
  int port_ = 0;
  std::optional<Process> daemon_;
};

}  // namespace repool::test
