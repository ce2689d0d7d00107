#include "hosts/kubeadm/bootstrap_api.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::hosts {
namespace {

constexpr const char* system_namespace = "/api/v1/namespaces/kube-system";
// Long enough for kubeadm to pull a control node's images first.
constexpr Duration token_life = 30min;

std::string token_secret(const std::string& token) {
  return "bootstrap-token-" + token.substr(0, token.find('.'));
}

}  // namespace

bool BootstrapApi::create_node(const std::string& name, const NodeMetadata& metadata,
                               const std::string& pod_range) {
  nlohmann::json node{{"apiVersion", "v1"}, {"kind", "Node"}};
  node["metadata"] = {{"name", name}, {"labels", metadata.labels}, {"annotations", metadata.annotations}};
  for (const auto& taint : metadata.taints)
    node["spec"]["taints"].push_back({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}});
  if (!pod_range.empty()) node["spec"]["podCIDR"] = pod_range;
  const kube::Call call{
      .method = "POST", .path = "/api/v1/nodes", .body = kube::to_json_text(node), .stop = stop_};
  const auto response = client_.send(call);
  if (response.status == 409) return false;
  client_.body_of(call, response);
  return true;
}

void BootstrapApi::describe_instance(const std::string& name, const std::string& provider_id,
                                     const std::string& type) {
  constexpr const char* type_label = "node.kubernetes.io/instance-type";
  const auto path = "/api/v1/nodes/" + kube::path_segment(name);
  const auto node = client_.expect({.path = path, .stop = stop_});
  nlohmann::json patch;
  if (!provider_id.empty() && kube::text_at(node, {"spec", "providerID"}).empty())
    patch["spec"]["providerID"] = provider_id;
  if (!type.empty() && kube::text_at(node, {"metadata", "labels", type_label}).empty())
    patch["metadata"]["labels"][type_label] = type;
  if (patch.is_null()) return;
  client_.expect({.method = "PATCH",
                  .path = path,
                  .body = patch.dump(),
                  .content_type = "application/merge-patch+json",
                  .stop = stop_});
}

void BootstrapApi::mark_not_ready(const std::string& name) {
  nlohmann::json patch;
  patch["status"]["conditions"].push_back({{"type", "Ready"},
                                           {"status", "Unknown"},
                                           {"reason", "JoinFailed"},
                                           {"message", "repool is joining this node again."},
                                           {"lastTransitionTime", format_time(system_now())}});
  client_.expect({.method = "PATCH",
                  .path = fmt::format("/api/v1/nodes/{}/status", kube::path_segment(name)),
                  .body = patch.dump(),
                  .content_type = "application/strategic-merge-patch+json",
                  .stop = stop_});
}

std::string BootstrapApi::create_token(const std::string& node) {
  const auto id = random_hex(3);
  const auto secret = random_hex(8);
  log::add_secret(secret);
  auto token = id + '.' + secret;
  nlohmann::json object{{"apiVersion", "v1"}, {"kind", "Secret"}, {"type", "bootstrap.kubernetes.io/token"}};
  object["metadata"]["name"] = token_secret(token);
  object["stringData"] = {{"description", "repool: for joining " + node},
                          {"token-id", id},
                          {"token-secret", secret},
                          {"expiration", format_time(system_now() + token_life)},
                          {"usage-bootstrap-authentication", "true"},
                          {"auth-extra-groups", "system:bootstrappers:kubeadm:default-node-token"}};
  const kube::Call call{.method = "POST",
                        .path = fmt::format("{}/secrets", system_namespace),
                        .body = object.dump(),
                        .stop = stop_};
  // A conflict is with the first try, whose reply was lost.
  if (const auto response = client_.send(call); response.status != 409) client_.body_of(call, response);
  return token;
}

void BootstrapApi::revoke_token(const std::string& token) {
  try {
    client_.expect({.method = "DELETE",
                    .path = fmt::format("{}/secrets/{}", system_namespace, token_secret(token)),
                    .stop = stop_});
  } catch (const Error& error) {
    log::debug(fmt::format("a bootstrap token is left to expire: {}", error.what()));
  }
}

std::string BootstrapApi::published_settings() {
  const kube::Call call{.path = fmt::format("{}/configmaps/repool-settings", system_namespace),
                        .stop = stop_};
  const auto response = client_.send(call);
  if (kube::says_not_found(kube::status_of(response), "configmaps", "repool-settings")) return "unknown";
  return kube::text_at(client_.body_of(call, response), {"data", "digest"});
}

std::string BootstrapApi::cluster_configuration() {
  const auto object =
      client_.expect({.path = fmt::format("{}/configmaps/kubeadm-config", system_namespace), .stop = stop_});
  return kube::text_at(object, {"data", "ClusterConfiguration"});
}

bool BootstrapApi::publishes_encryption() {
  return cluster_configuration().find("encryption-provider-config") != std::string::npos;
}

Version BootstrapApi::published_version() {
  constexpr std::string_view field = "kubernetesVersion: ";
  for (const auto& line : split(cluster_configuration(), '\n')) {
    const auto version = line.starts_with(field) ? parse_version(line.substr(field.size())) : std::nullopt;
    if (version) return *version;
  }
  throw Error("the ConfigMap kube-system/kubeadm-config names no kubernetesVersion");
}

}  // namespace repool::hosts
