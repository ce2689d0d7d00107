// Calls to a forge's JSON API: the login, pages, retries, and what its refusals mean.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>

#include "forge/forge.hpp"
#include "support/http/client.hpp"

namespace repool::forge {

using Json = nlohmann::json;

// Every URL is made of the settings and of numbers. None is taken from an answer.
class Api {
 public:
  // `rights` says what the token needs, for when it is refused.
  Api(const Settings& settings, std::string rights);

  // One try. It throws Unavailable for an overloaded server, and returns any other answer.
  http::Response send(const std::string& method, const std::string& url, const std::string& body = {});
  // Throws unless the answer is a success.
  void require_success(const http::Response& response) const;
  Json get(const std::string& url);
  // Hands over each page. `url` has a query already.
  void each_page(const std::string& url, const std::function<void(const Json&)>& visit);

  // Runs `action` again from its start after what may pass, so it must read before it writes. What it throws
  // in the end begins with "cannot ACTIVITY".
  void retrying(const std::string& activity, const std::function<void()>& action) const;

 private:
  http::Client client_;
  std::string token_;
  std::string rights_;
  Duration first_retry_;
};

// Without what an editor adds to a file. From now on the log hides it.
std::string clean_token(std::string_view token);

// The text at a JSON pointer; empty if there is none.
std::string text_at(const Json& value, const std::string& pointer);

}  // namespace repool::forge
