#include "kube/pod_calls.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"

namespace repool::kube {
namespace {

// No image has this command, so nothing of an image runs. The pod meets the restricted Pod Security level,
// and has what a ResourceQuota asks for.
nlohmann::json image_pull_spec(const nlohmann::json& source) {
  static const auto container = nlohmann::json::parse(R"({
    "command": ["/repool-only-pulls-this-image"], "imagePullPolicy": "IfNotPresent",
    "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}, "limits": {"cpu": "100m", "memory": "32Mi"}},
    "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}})");
  auto spec = nlohmann::json::parse(R"({
    "restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": false,
    "enableServiceLinks": false,
    "securityContext": {"runAsNonRoot": true, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}}})");
  for (const char* field : {"imagePullSecrets", "tolerations"}) spec[field] = array_at(source, {field});
  std::set<std::string> images;
  for (const char* field : {"initContainers", "containers"}) {
    for (const auto& one : array_at(source, {field})) images.insert(text_at(one, {"image"}));
  }
  for (const auto& image : images) {
    auto& added = spec["containers"].emplace_back(container);
    added.update({{"name", fmt::format("image-{}", spec["containers"].size())}, {"image", image}});
  }
  return spec;
}

}  // namespace

std::string pod_path(const Pod& pod) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", path_segment(pod.ns), path_segment(pod.name));
}

std::optional<apply::PodRefusal> patch_pod(Client& client, const Pod& pod, std::string patch,
                                           const std::stop_token& stop) {
  const Call call{.method = "PATCH",
                  .path = pod_path(pod),
                  .body = std::move(patch),
                  .content_type = "application/strategic-merge-patch+json",
                  .retry = false,
                  .stop = stop};
  const auto response = client.send(call);
  if (http::succeeded(response)) return std::nullopt;
  const auto status = status_of(response);
  if (says_not_found(status, "pods", pod.name)) return std::nullopt;
  if (!status.from_api || status.code == 401) client.fail(call, response);
  return apply::PodRefusal{status.message, is_transient(status.code) || status.code == 409};
}

bool start_image_pull(Client& client, const Pod& source, const std::string& name, const std::string& node,
                      Duration limit, const std::stop_token& stop) {
  const Call read{.path = pod_path(source), .stop = stop};
  const auto found = client.send(read);
  if (!http::succeeded(found)) return false;
  nlohmann::json pod{{"apiVersion", "v1"}, {"kind", "Pod"}};
  pod["metadata"]["name"] = name;
  pod["metadata"]["labels"] = {{keys::image_pull, "true"}, {"sidecar.istio.io/inject", "false"}};
  pod["metadata"]["annotations"]["linkerd.io/inject"] = "disabled";
  pod["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", source.name}, {"uid", source.uid}});
  pod["spec"] = image_pull_spec(value_at(client.body_of(read, found), {"spec"}));
  pod["spec"].update({{"nodeName", node},
                      {"activeDeadlineSeconds", std::chrono::ceil<std::chrono::seconds>(limit).count()}});
  const auto response =
      client.send({.method = "POST",
                   .path = fmt::format("/api/v1/namespaces/{}/pods", path_segment(source.ns)),
                   .body = to_json_text(pod),
                   .retry = false,
                   .stop = stop});
  return http::succeeded(response) || status_of(response).reason == "AlreadyExists";
}

// If this is refused, the pod goes with its source.
void delete_image_pull(Client& client, const Pod& pod, const std::stop_token& stop) {
  client.send({.method = "DELETE",
               .path = pod_path(pod),
               .body = to_json_text({{"preconditions", {{"uid", pod.uid}}}}),
               .retry = false,
               .stop = stop});
}

}  // namespace repool::kube
