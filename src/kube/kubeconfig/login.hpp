// Keeps a connection's credentials fresh. May be used from several threads.
#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "kube/kubeconfig/kubeconfig.hpp"

namespace repool::kube {

// What one call logs in with.
struct Credentials {
  std::string authorization;           // The header's value, or empty.
  std::shared_ptr<http::Client> http;  // Its connections carry the client certificate.
  int plugin_run = 0;                  // Which run of the exec plugin gave them.
};

class Login {
 public:
  Login(Connection connection, Duration plugin_limit);

  Credentials current(const std::stop_token& stop);
  // Takes note of a 401. True if `current` may now give something better.
  bool renew(const Credentials& refused);

 private:
  void reread_token_file();
  void run_plugin(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void adopt(const ExecCredential& credential);

  Connection connection_;
  Duration plugin_limit_;
  std::mutex mutex_;
  std::condition_variable_any plugin_ended_;
  Credentials credentials_;
  Time valid_until_ = Time::min();
  bool plugin_running_ = false;
  std::exception_ptr plugin_failure_;
};

bool is_https(const std::string& server);
// The token in a file, registered as a secret. Throws if there is none.
std::string read_token_file(const std::filesystem::path& file);

}  // namespace repool::kube
