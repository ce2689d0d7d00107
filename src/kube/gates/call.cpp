#include "kube/gates/call.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {
namespace {

std::string asked_pod_path(const CallContext& context) {
  const auto& pod = context.pod;
  if (pod.uid.empty()) throw Error("there is no pod to ask");
  return fmt::format("/api/v1/namespaces/{}/pods/{}", path_segment(pod.ns), path_segment(pod.name));
}

}  // namespace

nlohmann::json read_asked_pod(const CallContext& context) {
  const auto& pod = context.pod;
  const Call call{.path = asked_pod_path(context), .stop = context.stop};
  const auto response = context.client.send(call);
  if (response.status == 404 && says_not_found(status_of(response), "pods", pod.name)) {
    throw Error(fmt::format("pod {} is gone", full_name(pod)));
  }
  auto object = context.client.body_of(call, response);
  if (text_at(object, {"metadata", "uid"}) != pod.uid) {
    throw Error(fmt::format("pod {} has been replaced by another of that name", full_name(pod)));
  }
  return object;
}

WebSocket open_pod_stream(const std::string& subresource, const CallContext& context) {
  try {
    return {context.client,
            {.path = asked_pod_path(context) + "/" + subresource, .stop = context.stop},
            context.timeout};
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("no preferred addresses found") == std::string_view::npos) throw;
    throw Error(
        fmt::format("node {} has no kubelet that the API server can reach: its Node gives no address, "
                    "as in the sandbox",
                    context.pod.node));
  }
}

}  // namespace repool::kube
