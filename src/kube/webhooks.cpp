#include "kube/webhooks.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"
#include "kube/objects/pod_requirements.hpp"
#include "kube/objects/quantity.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

bool lists_any(const json& rule, const char* field, std::initializer_list<std::string_view> values) {
  return std::ranges::any_of(texts_at(rule, {field}),
                             [&](const std::string& value) { return std::ranges::count(values, value) > 0; });
}

Webhook webhook_from(const json& entry) {
  Webhook webhook{
      .name = text_at(entry, {"name"}),
      .service_ns = text_at(entry, {"clientConfig", "service", "namespace"}),
      .service_name = text_at(entry, {"clientConfig", "service", "name"}),
      .fails_closed = text_at(entry, {"failurePolicy"}) != "Ignore",
      .namespace_selector = selector_from(value_at(entry, {"namespaceSelector"})).value_or(Selector()),
      .object_selector = selector_from(value_at(entry, {"objectSelector"})).value_or(Selector())};
  for (const auto& rule : array_at(entry, {"rules"})) {
    if (!lists_any(rule, "operations", {"CREATE", "*"}) || !lists_any(rule, "apiGroups", {"", "*"}) ||
        text_at(rule, {"scope"}) == "Cluster")
      continue;
    webhook.sees_new_pods |= lists_any(rule, "resources", {"pods", "pods/*", "*", "*/*"});
    webhook.sees_evictions |= lists_any(rule, "resources", {"pods/eviction", "pods/*", "*/eviction", "*/*"});
    webhook.is_for_evictions |=
        lists_any(rule, "resources", {"pods/eviction"}) && !lists_any(rule, "resources", {"*"});
  }
  return webhook;
}

// Empty unless the pod's controller makes its pods from a template.
std::string controller_path(const Pod& pod) {
  const auto& kind = pod.owner->kind;
  if (kind != "ReplicaSet" && kind != "StatefulSet" && kind != "ReplicationController") return "";
  return fmt::format("{}/namespaces/{}/{}s/{}", kind == "ReplicationController" ? "/api/v1" : "/apis/apps/v1",
                     path_segment(pod.ns), lower_case(kind), path_segment(pod.owner->name));
}

// As the controller would make it. The running pod has what admission added at the time, which may be refused
// now.
json pod_from_template(const json& controller, const Pod& pod) {
  json made = value_at(controller, {"spec", "template"});
  made["metadata"]["ownerReferences"].push_back({{"apiVersion", text_at(controller, {"apiVersion"})},
                                                 {"kind", pod.owner->kind},
                                                 {"name", pod.owner->name},
                                                 {"uid", pod.owner->uid},
                                                 {"controller", true}});
  if (pod.owner->kind == "StatefulSet") {
    for (const char* key :
         {"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash"}) {
      if (pod.labels.contains(key)) made["metadata"]["labels"][key] = pod.labels.at(key);
    }
  }
  auto volumes = array_at(made, {"spec", "volumes"});
  for (const auto& claim : array_at(controller, {"spec", "volumeClaimTemplates"})) {
    const auto name = text_at(claim, {"metadata", "name"});
    std::erase_if(volumes.get_ref<json::array_t&>(),
                  [&](const json& volume) { return text_at(volume, {"name"}) == name; });
    volumes.push_back({{"name", name}, {"persistentVolumeClaim", {{"claimName", name + "-" + pod.name}}}});
  }
  made["spec"]["volumes"] = std::move(volumes);
  return made;
}

// Without what the scheduler, admission and `kubectl debug` have added, and a new pod may not bring.
json copy_of(const json& pod) {
  json copy{{"spec", value_at(pod, {"spec"})}};
  for (const char* field : {"labels", "annotations", "ownerReferences"})
    copy["metadata"][field] = value_at(pod, {"metadata", field});
  for (const char* field : {"nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"})
    copy["spec"].erase(field);
  return copy;
}

// An operator may make its next pod differently, so for a copy only these count.
bool refuses_any_like_it(const ApiStatus& status) {
  return says(status, "failed calling webhook \"") || says(status, "violates PodSecurity");
}

// From "exceeded quota: NAME, requested: pods=1, used: pods=6, limited: pods=2". The pod that is to go is
// among those used, so its like is refused only if they are past the limit already.
bool is_past_quota(const std::string& message) {
  const auto amounts_after = [&](const std::string& lead) {
    std::map<std::string, std::int64_t> amounts;
    const auto start = message.find(lead);
    if (start == std::string::npos) return amounts;
    const auto rest = message.substr(start + lead.size());
    for (const auto& entry : split(rest.substr(0, rest.find(' ')), ',')) {
      const auto parts = split(entry, '=');
      if (parts.size() == 2) amounts[parts[0]] = parse_quantity(parts[1], 3).value_or(0);
    }
    return amounts;
  };
  const auto limits = amounts_after(" limited: ");
  return std::ranges::any_of(amounts_after(" used: "), [&](const auto& used) {
    return limits.contains(used.first) && used.second > limits.at(used.first);
  });
}

// A lack of rights says nothing about its controller's.
bool would_refuse_controller(const ApiStatus& status) {
  if (is_admission_refusal(status)) return true;
  if (says(status, "exceeded quota")) return is_past_quota(status.message);
  return status.from_api && status.code == 403 && !status.causes.contains("NamespaceTerminating") &&
         !says(status, "is forbidden: User \"");
}

}  // namespace

Service service_from(const json& object) {
  Service service{text_at(object, {"metadata", "namespace"}), text_at(object, {"metadata", "name"})};
  if (const auto& labels = value_at(object, {"spec", "selector"}); !labels.empty())
    service.selector = selector_from({{"matchLabels", labels}});
  service.is_load_balancer = text_at(object, {"spec", "type"}) == "LoadBalancer";
  return service;
}

std::vector<Webhook> webhooks_from(const json& configuration) {
  std::vector<Webhook> webhooks;
  for (const auto& entry : array_at(configuration, {"webhooks"})) webhooks.push_back(webhook_from(entry));
  return webhooks;
}

std::string read_admission(Client& client, const Pod& pod, const std::stop_token& stop) {
  const auto pods = "/api/v1/namespaces/" + path_segment(pod.ns) + "/pods";
  const auto controller = controller_path(pod);
  const Call read{.path = controller.empty() ? pods + "/" + path_segment(pod.name) : controller,
                  .stop = stop};
  const auto found = client.send(read);
  if (found.status == 403 || found.status == 404) return "";
  const auto source = client.body_of(read, found);
  auto replacement = controller.empty() ? copy_of(source) : pod_from_template(source, pod);
  replacement.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  // Its name is taken, but the server notices that only after admission.
  replacement["metadata"].update({{"namespace", pod.ns}, {"name", pod.name}});
  const Call create{.method = "POST",
                    .path = with_query(pods, "dryRun", "All"),
                    .body = to_json_text(replacement),
                    .retry = false,
                    .stop = stop};
  const auto response = client.send(create);
  const auto status = status_of(response);
  if (controller.empty() ? refuses_any_like_it(status) : would_refuse_controller(status))
    return cause_of_refusal(status.message);
  if (is_transient(response.status) && !is_admission_refusal(status)) client.fail(create, response);
  return "";
}

}  // namespace repool::kube
