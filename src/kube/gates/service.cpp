// Finds a pod behind a Service, as kubectl port-forward does.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "kube/gates/call.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {

ServiceBackend find_backend(const std::string& ns, const std::string& service, int port, Client& client,
                            const std::stop_token& stop) {
  const auto object = client.expect(
      {.path = fmt::format("/api/v1/namespaces/{}/services/{}", path_segment(ns), path_segment(service)),
       .stop = stop});
  const auto& ports = array_at(object, {"spec", "ports"});
  const auto entry = std::find_if(ports.begin(), ports.end(), [&](const nlohmann::json& one) {
    return number_at(one, {"port"}) == port && text_at(one, {"protocol"}) == "TCP";
  });
  if (entry == ports.end()) throw Error(fmt::format("Service {}/{} has no port {}", ns, service, port));

  std::map<std::string, ServiceBackend> backends;  // By name, so that the same one is asked each time.
  const auto add_backends = [&](const nlohmann::json& slice) {
    for (const auto& target : array_at(slice, {"ports"})) {
      if (text_at(target, {"name"}) != text_at(*entry, {"name"})) continue;
      for (const auto& endpoint : array_at(slice, {"endpoints"})) {
        // To Kubernetes, an endpoint that does not say is ready.
        if (value_at(endpoint, {"conditions", "ready"}) == false ||
            flag_at(endpoint, {"conditions", "terminating"}) ||
            text_at(endpoint, {"targetRef", "kind"}) != "Pod")
          continue;
        const auto name = text_at(endpoint, {"targetRef", "name"});
        backends[name] = {{.ns = ns,
                           .name = name,
                           .uid = text_at(endpoint, {"targetRef", "uid"}),
                           .node = text_at(endpoint, {"nodeName"})},
                          number_at(target, {"port"}).value_or(0)};
      }
    }
  };
  client.list(
      with_query(fmt::format("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices", path_segment(ns)),
                 "labelSelector", "kubernetes.io/service-name=" + service),
      add_backends, {.stop = stop});
  if (backends.empty()) throw Error(fmt::format("Service {}/{} has no Ready pod", ns, service));
  return backends.begin()->second;
}

}  // namespace repool::kube
