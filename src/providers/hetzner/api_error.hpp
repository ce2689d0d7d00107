// What Hetzner's errors mean, in the user's terms and without the secrets that they may repeat.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/error.hpp"
#include "providers/hetzner/json.hpp"
#include "support/http/client.hpp"

namespace repool::hetzner {

// An error answer, or an action that failed. It does not leave this folder: see `as_activity`.
class ApiError : public Error {
 public:
  enum class Retryable {
    Retry,  // It may be over in seconds.
    Later,  // It may pass, but not while this call lasts.
    Final,
  };

  // `secret` is what the request held that an answer must not be quoted with.
  static ApiError of_answer(const http::Response& response, std::string_view secret);
  static ApiError of_action(const std::string& command, Id id, const std::string& code);

  const std::string& code() const { return code_; }
  Retryable retryable() const { return retryable_; }
  bool is_of_action() const { return of_action_; }

 private:
  ApiError(const std::string& message, std::string code, Retryable retryable, bool of_action)
      : Error(message), code_(std::move(code)), retryable_(retryable), of_action_(of_action) {}

  std::string code_;
  Retryable retryable_;
  bool of_action_;
};

// Whether `error` is a ApiError with this code.
bool has_code(const Error& error, std::string_view code);
// Whether it is a ApiError that may be over in seconds, or no proper answer came.
bool is_worth_retrying(const Error& error);
// Throws Unavailable for an answer that is not what the API gives.
[[noreturn]] void throw_malformed(const std::string& what);

// Runs `action`. What it throws becomes an Error or Unavailable that begins with "cannot ACTIVITY".
void as_activity(const std::string& activity, const std::function<void()>& action);

}  // namespace repool::hetzner
