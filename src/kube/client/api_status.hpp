// What an API server says when a call fails.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <set>
#include <string>

#include "support/http/client.hpp"

namespace repool::kube {

struct ApiStatus {
  int code = 0;
  // Whether the answer was a Status object. If not, it may be from a proxy, and says nothing about any
  // object.
  bool from_api = false;
  std::string reason;
  std::string message;  // With its causes; shortened, and safe to print.
  std::string kind;     // The resource that it is about, as "pods".
  std::string name;
  std::set<std::string> causes;  // Their types, as "DisruptionBudget".
  Duration retry_after{};
};

ApiStatus status_of(const http::Response& response);
// Of a Status object, as in a watch's ERROR event.
ApiStatus status_from(const nlohmann::json& object);

// Whether the API's own message has these words.
bool says(const ApiStatus& status, std::string_view words);
// A webhook or a policy may deny with any code, so this is asked before a code is believed.
bool is_admission_refusal(const ApiStatus& status);
// Whether the API itself says that this very object does not exist.
bool says_not_found(const ApiStatus& status, const std::string& kind, const std::string& name);
inline bool is_transient(int code) { return code == 429 || code == 408 || code >= 500; }

// Throws "cannot ACTIVITY: " and the message, as Unavailable if it may pass.
[[noreturn]] void throw_status(const std::string& activity, const ApiStatus& status);

}  // namespace repool::kube
