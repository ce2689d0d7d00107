// The stand-in for the Hetzner Cloud API, on a free loopback port, with an empty project. README.md describes
// its catalogue and its commands. Any thread may call it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "support/http/client.hpp"
#include "support/process/process.hpp"

namespace repool::test {

class HcloudStandIn {
 public:
  HcloudStandIn();

  // For HCLOUD_ENDPOINT. It ends in /v1.
  const std::string& endpoint() const { return endpoint_; }
  // 64 characters, as real ones have.
  static std::string token();
  static std::string read_only_token();

  // POST /control/COMMAND. Throws if it is refused.
  nlohmann::json control(const std::string& command, const nlohmann::json& body);
  nlohmann::json state();

  // Both are sorted. `kind` is as in the API's paths: "servers". Everything is as in "servers/NAME".
  std::vector<std::string> names(const std::string& kind);
  std::vector<std::string> everything();
  // The requests that begin with `prefix`, oldest first, as in "GET /v1/servers?page=2".
  std::vector<std::string> requests(const std::string& prefix = {});

 private:
  Process process_;
  std::string endpoint_;
  http::Client client_;
};

}  // namespace repool::test
