#include "kube/eviction.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"
#include "kube/pod_calls.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

bool means_gone(const ApiStatus& status, const Pod& pod) {
  // Other conflicts, over the budget or the pod's version, leave the pod where it is.
  if (status.code == 409) return says(status, "UID in ") && says(status, pod.uid);
  return says_not_found(status, "pods", pod.name) || says_not_found(status, "namespaces", pod.ns);
}

bool means_refused(const ApiStatus& status) {
  const bool about_budget = status.kind.starts_with("poddisruptionbudget");
  switch (status.code) {
    case 403:
      return about_budget || status.causes.contains("NamespaceTerminating");
    case 404:
      return about_budget;
    case 409:
      return status.from_api;
    case 429:
      return true;
    case 500:
      return says(status, "more than one PodDisruptionBudget");
    default:
      return false;
  }
}

// A budget that is still being processed also asks for a pause, but its watch tells sooner when to go on.
Duration shedding_pause(const ApiStatus& status) {
  if (status.code != 429 || status.causes.contains("DisruptionBudget")) return 0ms;
  return status.from_api ? status.retry_after : std::max<Duration>(status.retry_after, 1s);
}

}  // namespace

apply::Eviction evict_pod(Client& client, const Pod& pod, const std::string& only_at_version,
                          const std::stop_token& stop) {
  using Outcome = apply::Eviction::Outcome;
  if (pod.uid.empty())
    throw Error(printable(fmt::format("cannot evict {}: its UID is not known", full_name(pod))));
  nlohmann::json body{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}};
  body["metadata"]["namespace"] = pod.ns;
  body["metadata"]["name"] = pod.name;
  body["deleteOptions"]["preconditions"]["uid"] = pod.uid;
  if (!only_at_version.empty()) body["deleteOptions"]["preconditions"]["resourceVersion"] = only_at_version;
  const Call call{.method = "POST",
                  .path = pod_path(pod) + "/eviction",
                  .body = to_json_text(body),
                  .retry = false,
                  .stop = stop};
  const auto response = client.send(call);
  if (http::succeeded(response)) return {.outcome = Outcome::Accepted};
  const auto status = status_of(response);
  if (is_admission_refusal(status)) return {.outcome = Outcome::Refused, .message = status.message};
  if (means_gone(status, pod)) return {.outcome = Outcome::Gone};
  if (!means_refused(status)) client.fail(call, response);
  return {.outcome = Outcome::Refused,
          .message = status.message.empty() ? fmt::format("HTTP {}", status.code) : status.message,
          .retry_after = shedding_pause(status),
          .by_budget = status.causes.contains("DisruptionBudget")};
}

bool delete_unready_pod(Client& client, const Pod& pod, const std::stop_token& stop) {
  // The server takes an empty precondition for none.
  if (pod.uid.empty() || pod.unready_version.empty()) return false;
  nlohmann::json options{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
  options["preconditions"] = {{"uid", pod.uid}, {"resourceVersion", pod.unready_version}};
  const Call call{
      .method = "DELETE", .path = pod_path(pod), .body = to_json_text(options), .retry = false, .stop = stop};
  const auto response = client.send(call);
  if (http::succeeded(response)) return true;
  if (response.status != 404 && response.status != 409 && !is_admission_refusal(status_of(response)))
    client.fail(call, response);
  return false;
}

}  // namespace repool::kube
