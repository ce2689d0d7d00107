#include "kube/gates/call.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {
namespace {

std::string asked_pod_path(const Asking& asking) {
  const auto& pod = asking.pod;
  if (pod.uid.empty()) throw Error("there is no pod to ask");
  return fmt::format("/api/v1/namespaces/{}/pods/{}", path_segment(pod.ns), path_segment(pod.name));
}

}  // namespace

nlohmann::json read_asked_pod(const Asking& asking) {
  const auto& pod = asking.pod;
  const Call call{.path = asked_pod_path(asking), .stop = asking.stop};
  const auto response = asking.client.send(call);
  if (response.status == 404 && says_not_found(status_of(response), "pods", pod.name)) {
    throw Error(fmt::format("pod {} is gone", full_name(pod)));
  }
  auto object = asking.client.body_of(call, response);
  if (text_at(object, {"metadata", "uid"}) != pod.uid) {
    throw Error(fmt::format("pod {} has been replaced by another of that name", full_name(pod)));
  }
  return object;
}

WebSocket open_pod_stream(const std::string& subresource, const Asking& asking) {
  try {
    return {asking.client,
            {.path = asked_pod_path(asking) + "/" + subresource, .stop = asking.stop},
            asking.timeout};
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("no preferred addresses found") == std::string_view::npos) throw;
    throw Error(
        fmt::format("node {} has no kubelet that the API server can reach: its Node gives no address, "
                    "as in the sandbox",
                    asking.pod.node));
  }
}

}  // namespace repool::kube
