// One host, through one shared connection of the OpenSSH client. May be used from several threads.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "hosts/ssh/ssh_files.hpp"
#include "model/error.hpp"
#include "model/host.hpp"
#include "support/process/process.hpp"

namespace repool::hosts {

// The host did not show the key that it is known by, so nothing was sent to it.
class HostKeyChanged : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// It is the host that it is known to be, but does not take our key.
class LoginRefused : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

struct SshSetup {
  std::function<std::string(const SecretRef&)> private_key;
  std::filesystem::path config;  // Empty: the user's own.
  std::stop_token stop;
  std::shared_ptr<SocketFolder> sockets = std::make_shared<SocketFolder>();
};

// Calls throw Unavailable if the host cannot be reached, logged in to or used as root, and Error if the
// private key is missing or unfit. Their messages give only the cause.
class SshLink {
 public:
  // With no `host_key`, the first that the user's known_hosts does not contradict becomes the only one.
  SshLink(SshSetup setup, HostLogin login, std::string host_key);
  ~SshLink();

  // Runs it with bash, as root, with SSH_CONNECTION as $1. It is given up after `limit` without output.
  // With `on_output`, stdout goes there and not into the result.
  ProcessResult run(const std::string& script, Duration limit,
                    const std::function<void(std::string_view)>& on_output = {});

  // Runs a program, or else a login shell, as the login's user and on this process's terminal. Returns its
  // exit code.
  int attach(const std::vector<std::string>& words);

  // A local socket that leads to this port on the host's loopback, for as long as the connection lasts.
  // It makes no new connection.
  std::string forward(int port);
  // Whether the server has refused to forward.
  bool forbids_forwarding() const;

  bool connected() const;
  const HostLogin& login() const { return login_; }
  std::string host_key() const;
  // For the connections after this one.
  void pin(std::string host_key);
  // What the SSH configuration makes of the endpoint.
  std::string host_name() const;

 private:
  struct Master;

  std::shared_ptr<Master> live_master() const;
  std::shared_ptr<Master> connect();
  Command command_with(const std::vector<std::string>& options) const;
  std::string configured(const std::string& option) const;
  std::vector<std::string> trust_options(const std::string& pinned, const MemoryFile& known_hosts) const;
  [[noreturn]] void fail_to_connect(const std::string& errors, bool saw_key) const;

  const SshSetup setup_;
  const HostLogin login_;
  std::mutex connecting_;
  mutable std::mutex mutex_;
  std::string host_key_;
  std::shared_ptr<Master> master_;
};

}  // namespace repool::hosts
