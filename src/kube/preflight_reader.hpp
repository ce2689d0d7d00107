// Calls for which a 403 is noted, and does not fail the preflight.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/client/client.hpp"
#include "model/contents.hpp"

namespace repool::kube {

struct PreflightReader {
  // Whether the answer is a 403. If so, `unread` gets "WHAT: VERB is forbidden".
  bool is_forbidden(const http::Response& response, const std::string& what, const std::string& verb);

  Client& client;
  std::stop_token stop;
  std::vector<std::string> unread;
};

// By API and resource. `server` is the version of the API server, if that is known.
std::vector<ApiUse> read_api_uses(PreflightReader& reader, const std::optional<Version>& server);

}  // namespace repool::kube
