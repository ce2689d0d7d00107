#include "kube/addons/workloads.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/addons/state.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

int status_count(const nlohmann::json& workload, std::string_view field) {
  return number_at(workload, {"status", field}).value_or(0);
}

bool is_observed(const nlohmann::json& workload) {
  return status_count(workload, "observedGeneration") >=
         number_at(workload, {"metadata", "generation"}).value_or(0);
}

bool has_rolled_out(const nlohmann::json& workload) {
  if (!is_observed(workload)) return false;
  const auto count = [&](std::string_view field) { return status_count(workload, field); };
  // Its pods are replaced only when somebody deletes them.
  const bool is_manual = text_at(workload, {"spec", "updateStrategy", "type"}) == "OnDelete";
  const auto kind = text_at(workload, {"kind"});
  if (kind == "DaemonSet") {
    const int wanted = count("desiredNumberScheduled");
    return count("numberAvailable") >= wanted && (is_manual || count("updatedNumberScheduled") >= wanted);
  }
  const int wanted = number_at(workload, {"spec", "replicas"}).value_or(1);
  if (kind == "Deployment") {
    return flag_at(workload, {"spec", "paused"}) ||
           (count("updatedReplicas") >= wanted && count("replicas") <= wanted &&
            count("availableReplicas") >= wanted);
  }
  const int kept = number_at(workload, {"spec", "updateStrategy", "rollingUpdate", "partition"}).value_or(0);
  return count("availableReplicas") >= wanted && (is_manual || count("updatedReplicas") >= wanted - kept);
}

std::string pods_path_of(const nlohmann::json& workload) {
  return fmt::format("/api/v1/namespaces/{}/pods",
                     path_segment(text_at(workload, {"metadata", "namespace"})));
}

std::vector<Pod> unready_pods_of(const AddonAttempt& attempt, const nlohmann::json& workload) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : text_map_at(workload, {"spec", "selector", "matchLabels"}))
    terms.push_back(fmt::format("{}={}", key, value));
  const auto name = text_at(workload, {"metadata", "name"});
  std::vector<Pod> pods;
  attempt.client.list(
      with_query(pods_path_of(workload), "labelSelector", join(terms, ",")),
      [&](const nlohmann::json& object) {
        auto pod = pod_from(object);
        if (!pod.ready && !pod.terminates_at && pod.owner && pod.owner->name.starts_with(name))
          pods.push_back(std::move(pod));
      },
      {.stop = attempt.stop, .outline = &pod_outline()});
  return pods;
}

// The kubelet's own words, as on an image that it cannot pull. The undo deletes the pod, and them with it.
std::string waiting_message(const AddonAttempt& attempt, const std::string& pod_path) {
  const auto pod = read_object(attempt.client, pod_path, attempt.stop);
  for (const auto* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const auto& container : array_at(pod, {"status", list})) {
      if (const auto message = text_at(container, {"state", "waiting", "message"}); !message.empty())
        return ": " + message;
    }
  }
  return "";
}

std::string trouble_of(const AddonAttempt& attempt, const nlohmann::json& workload) {
  auto text =
      fmt::format("{} {}/{} is not ready", text_at(workload, {"kind"}),
                  text_at(workload, {"metadata", "namespace"}), text_at(workload, {"metadata", "name"}));
  const auto pods = unready_pods_of(attempt, workload);
  const auto telling = std::ranges::max_element(pods, {}, [](const Pod& pod) { return !pod.fault.empty(); });
  if (telling != pods.end()) {
    return fmt::format("{}: {}{}", text, why_down(*telling),
                       waiting_message(attempt, pods_path_of(workload) + "/" + path_segment(telling->name)));
  }
  for (const auto& condition : array_at(workload, {"status", "conditions"})) {
    if (text_at(condition, {"type"}) == "ReplicaFailure")
      return fmt::format("{}: {}", text, cause_of_refusal(text_at(condition, {"message"})));
  }
  return text;
}

// Null if all have rolled out.
nlohmann::json first_unfinished(const AddonAttempt& attempt, const WorkloadPaths& workloads) {
  for (const auto& path : workloads) {
    auto workload = read_object(attempt.client, path, attempt.stop);
    if (!workload.is_null() && !has_rolled_out(workload)) return workload;
  }
  return nullptr;
}

void delete_stuck_pods(const AddonAttempt& attempt, const nlohmann::json& set) {
  if (text_at(set, {"kind"}) != "StatefulSet" || !is_observed(set) ||
      text_at(set, {"spec", "updateStrategy", "type"}) == "OnDelete")
    return;
  for (auto& pod : unready_pods_of(attempt, set)) {
    if (pod.owner->uid == text_at(set, {"metadata", "uid"}) &&
        pod.labels["controller-revision-hash"] != text_at(set, {"status", "updateRevision"}))
      attempt.delete_object(fmt::format("{}/{}", pods_path_of(set), path_segment(pod.name)));
  }
}

}  // namespace

bool is_workload_kind(const std::string& api_version, const std::string& kind) {
  return api_version == "apps/v1" && (kind == "Deployment" || kind == "DaemonSet" || kind == "StatefulSet");
}

std::string why_not_rolled_out(const AddonAttempt& attempt, const WorkloadPaths& workloads) {
  const auto workload = first_unfinished(attempt, workloads);
  return workload.is_null() ? "" : trouble_of(attempt, workload);
}

std::string await_rollout(const AddonAttempt& attempt, const WorkloadPaths& workloads,
                          AddonAttempt::Deadline deadline) {
  while (attempt.request.awaits_pods) {
    const auto workload = first_unfinished(attempt, workloads);
    if (workload.is_null()) break;
    if (attempt.request.was_unfinished) delete_stuck_pods(attempt, workload);
    if (attempt.pause_before(deadline)) continue;
    if (const auto why = why_not_rolled_out(attempt, workloads); !why.empty())
      return fmt::format("after {}, {}", format_duration(attempt.addon().timeout), why);
  }
  while (true) {
    auto why = why_state_is_unwritable(attempt.client, attempt.stop);
    if (why.empty() || !attempt.pause_before(deadline)) return why;
  }
}

std::string await_recovery(const AddonAttempt& attempt, const WorkloadPaths& workloads) {
  const auto deadline = attempt.new_deadline();
  while (attempt.request.awaits_pods) {
    const auto workload = first_unfinished(attempt, workloads);
    if (workload.is_null()) break;
    delete_stuck_pods(attempt, workload);
    if (!attempt.pause_before(deadline)) return trouble_of(attempt, workload);
  }
  return "";
}

}  // namespace repool::kube
