#include "sandbox/store/access.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sandbox/store/loopback.hpp"
#include "support/base64.hpp"

namespace repool::sandbox {

kube::Connection connection_of(const Access& access) {
  kube::Connection connection;
  connection.server = loopback_url(access.port);
  connection.transport.ca_pem = access.authority;
  connection.token = access.token;
  return connection;
}

std::string kubeconfig_of(const Access& access) {
  // Quoted, or a cluster named "no" or "1" would not be read back as a string.
  const auto name = nlohmann::json(access.cluster).dump();
  return fmt::format(R"(apiVersion: v1
kind: Config
current-context: {0}
contexts:
- name: {0}
  context:
    cluster: {0}
    user: {0}
clusters:
- name: {0}
  cluster:
    server: {1}
    certificate-authority-data: {2}
users:
- name: {0}
  user:
    token: "{3}"
)",
                     name, loopback_url(access.port), encode_base64(access.authority), access.token);
}

}  // namespace repool::sandbox
