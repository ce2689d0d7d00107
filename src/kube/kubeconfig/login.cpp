#include "kube/kubeconfig/login.hpp"

#include <strings.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::kube {

bool is_https(const std::string& server) { return strncasecmp(server.c_str(), "https://", 8) == 0; }

std::string read_token_file(const std::filesystem::path& file) {
  const auto content = read_file(file, std::size_t{1024} * 1024);
  std::string token(trim(without_utf8_mark(content)));
  if (token.empty()) throw Error("cannot log in: the token file " + file.string() + " is empty");
  log::add_secret(token);
  return token;
}

Login::Login(Connection connection, Duration plugin_limit)
    : connection_(std::move(connection)), plugin_limit_(plugin_limit) {
  const auto basic = encode_base64(connection_.basic_login);
  for (const auto& secret : {connection_.token, connection_.transport.client_key_pem, basic}) {
    log::add_secret(secret);
  }
  if (!is_https(connection_.server)) {
    connection_ = {.transport = {.proxy = connection_.transport.proxy}};
  } else if (!connection_.token.empty()) {
    credentials_.authorization = "Bearer " + connection_.token;
  } else if (!basic.empty()) {
    credentials_.authorization = "Basic " + basic;
  }
  if (!credentials_.authorization.empty() || !connection_.token_file.empty()) connection_.exec.reset();
  credentials_.http = std::make_shared<http::Client>(connection_.transport);
}

Credentials Login::current(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!connection_.token_file.empty()) reread_token_file();
  if (plugin_running_) {
    // One run, and its failure, serves every thread: a plugin may open a browser or be rate-limited.
    if (!plugin_ended_.wait(lock, stop, [this] { return !plugin_running_; })) {
      throw Unavailable("cannot log in: stopped");
    }
    if (plugin_failure_) std::rethrow_exception(plugin_failure_);
  } else if (connection_.exec && system_now() >= valid_until_) {
    run_plugin(lock, stop);
  }
  return credentials_;
}

bool Login::renew(const Credentials& refused) {
  const std::lock_guard lock(mutex_);
  if (!connection_.token_file.empty()) reread_token_file();
  if (connection_.exec && refused.plugin_run == credentials_.plugin_run) valid_until_ = Time::min();
  return connection_.exec || refused.authorization != credentials_.authorization;
}

void Login::reread_token_file() {
  try {
    credentials_.authorization = "Bearer " + read_token_file(connection_.token_file);
  } catch (const Error&) {
    // The file may be in the middle of being replaced, and the last token is likely still good.
    if (credentials_.authorization.empty()) throw;
  }
}

void Login::run_plugin(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  plugin_running_ = true;
  lock.unlock();
  ExecCredential credential;
  std::exception_ptr failure;
  try {
    credential = run_exec_plugin(*connection_.exec, plugin_limit_, stop);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  plugin_running_ = false;
  plugin_failure_ = failure;
  plugin_ended_.notify_all();
  if (failure) std::rethrow_exception(failure);
  adopt(credential);
}

void Login::adopt(const ExecCredential& credential) {
  auto& transport = connection_.transport;
  if (transport.client_certificate_pem != credential.certificate_pem) {
    // Kept connections would go on presenting the old certificate.
    transport.client_certificate_pem = credential.certificate_pem;
    transport.client_key_pem = credential.key_pem;
    credentials_.http = std::make_shared<http::Client>(transport);
  }
  credentials_.authorization = credential.token.empty() ? "" : "Bearer " + credential.token;
  ++credentials_.plugin_run;
  valid_until_ = credential.expires.value_or(Time::max());
}

}  // namespace repool::kube
