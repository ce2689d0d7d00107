#include "sandbox/kubelet/pod_sync.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "sandbox/kubelet/node_sync.hpp"
#include "sandbox/kubelet/objects.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

using kube::array_at;
using kube::text_at;
using kube::value_at;
using nlohmann::json;

namespace {

// For something that the API dates `stamp`, and that this kubelet learns of only now.
Time latest_time_of(Time stamp) { return std::min<Time>(system_now(), stamp + 1s); }

bool has_finished(const json& pod) {
  const auto phase = text_at(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed";
}

bool readiness_gates_open(const json& pod) {
  return std::ranges::all_of(array_at(pod, {"spec", "readinessGates"}), [&](const json& gate) {
    return text_at(condition_of(pod, text_at(gate, {"conditionType"})), {"status"}) == "True";
  });
}

// In 198.18.0.0/15, which is kept for tests. No two pods start at the same resource version.
std::string address_of(const json& pod) {
  if (auto given = text_at(pod, {"status", "podIP"}); !given.empty()) return given;
  const int number = parse_count(text_at(pod, {"metadata", "resourceVersion"})).value_or(0);
  return fmt::format("198.{}.{}.{}", 18 + number / 254 / 256 % 2, number / 254 % 256, number % 254 + 1);
}

json container_statuses(const json& pod, bool init, bool ready, const std::string& started) {
  auto statuses = json::array();
  for (const auto& container : array_at(pod, {"spec", init ? "initContainers" : "containers"})) {
    const auto name = text_at(container, {"name"});
    const bool done = init && text_at(container, {"restartPolicy"}) != "Always";
    json state{{"startedAt", started}};
    if (done) state.update({{"finishedAt", started}, {"exitCode", 0}, {"reason", "Completed"}});
    statuses.push_back(
        {{"name", name},
         {"image", text_at(container, {"image"})},
         {"imageID", text_at(container, {"image"})},
         {"containerID", fmt::format("sandbox://{}-{}", text_at(pod, {"metadata", "uid"}), name)},
         {"ready", done || ready},
         {"started", !done},
         {"restartCount", 0},
         {"state", {{done ? "terminated" : "running", state}}}});
  }
  return statuses;
}

json running_status(const json& pod, bool ready, const std::string& started) {
  const auto condition = [&](const char* type, bool holds, const char* why_not = "") {
    return make_condition(pod, type, holds ? "True" : "False", holds ? "" : why_not);
  };
  const auto address = address_of(pod);
  return {
      {"phase", "Running"},
      {"startTime", started},
      {"podIP", address},
      {"podIPs", json::array({{{"ip", address}}})},
      {"conditions",
       json::array({condition("PodScheduled", true), condition("PodReadyToStartContainers", true),
                    condition("Initialized", true), condition("ContainersReady", ready, "ContainersNotReady"),
                    condition("Ready", ready && readiness_gates_open(pod),
                              ready ? "ReadinessGatesNotReady" : "ContainersNotReady")})},
      {"initContainerStatuses", container_statuses(pod, true, ready, started)},
      {"containerStatuses", container_statuses(pod, false, ready, started)}};
}

json finished_status(const json& pod) {
  return {{"phase", "Succeeded"},
          {"conditions", json::array({make_condition(pod, "ContainersReady", "False", "PodCompleted"),
                                      make_condition(pod, "Ready", "False", "PodCompleted")})}};
}

bool shows_status(const json& pod, const json& status) {
  return text_at(pod, {"status", "phase"}) == "Running" &&
         std::ranges::all_of(status.at("conditions"), [&](const json& wanted) {
           return value_at(condition_of(pod, wanted.at("type")), {"status"}) == wanted.at("status");
         });
}

struct PodVisit {
  kube::Client& client;
  std::stop_token stop;
  const json& pod;
  PodMemory& memory;

  std::string path_in_namespace(const std::string& rest) const {
    return fmt::format("/api/v1/namespaces/{}/{}", text_at(pod, {"metadata", "namespace"}), rest);
  }
  std::string path() const { return path_in_namespace("pods/" + text_at(pod, {"metadata", "name"})); }

  // As an Event, since `kubectl describe` is where its author will look.
  void complain(const std::string& message) {
    if (memory.complaint == message) return;
    json subject{{"apiVersion", "v1"}, {"kind", "Pod"}};
    for (const char* field : {"namespace", "name", "uid"}) subject[field] = text_at(pod, {"metadata", field});
    const json event{{"metadata", {{"generateName", "sandbox-"}}},
                     {"involvedObject", subject},
                     {"type", "Warning"},
                     {"reason", "InvalidAnnotation"},
                     {"message", message},
                     {"source", {{"component", "kubelet"}}},
                     {"lastTimestamp", format_time(system_now())}};
    client.send({.method = "POST",
                 .path = path_in_namespace("events"),
                 .body = event.dump(),
                 .retry = false,
                 .stop = stop});
    memory.complaint = message;
  }

  Duration delay(const char* annotation) {
    const auto text = text_at(pod, {"metadata", "annotations", annotation});
    const auto duration = parse_duration(trim(text));
    if (!duration && !text.empty()) {
      complain(
          fmt::format("{} is not a duration such as 500ms, 90s or 1h30m, so it counts as 0", annotation));
    }
    return duration.value_or(0ms);
  }

  std::optional<Duration> run(bool crashes) {
    const auto stamp = parse_time(text_at(pod, {"status", "startTime"})).value_or(system_now());
    if (!memory.started) memory.started = latest_time_of(stamp);
    const auto left = *memory.started + delay(ready_after_annotation) - system_now();
    const auto runs_for = delay(finish_after_annotation);
    const auto until_end = *memory.started + runs_for - system_now();
    if (runs_for > 0ms && until_end <= 0ms && !crashes) {
      patch_status(client, path(), pod, finished_status(pod), stop);
      return std::nullopt;
    }
    auto status = running_status(pod, left <= 0ms && !crashes, format_time(stamp));
    for (auto& container : status["containerStatuses"]) {
      if (crashes)
        container.update({{"started", false}, {"state", {{"waiting", {{"reason", "CrashLoopBackOff"}}}}}});
    }
    if (!shows_status(pod, status)) patch_status(client, path(), pod, status, stop);
    if (left > 0ms) return runs_for > 0ms ? std::min(left, until_end) : left;
    return until_end > 0ms ? std::optional(until_end) : std::nullopt;
  }

  std::optional<Duration> end(Time deadline) {
    const Duration grace = 1s * kube::number_at(pod, {"metadata", "deletionGracePeriodSeconds"}).value_or(0);
    if (!memory.told_to_stop) memory.told_to_stop = latest_time_of(deadline - grace);
    const auto left = *memory.told_to_stop + std::min(grace, delay(stop_after_annotation)) - system_now();
    if (left > 0ms && !has_finished(pod)) return left;

    // A Job may wait for its pod's outcome before it lets the pod go.
    const auto& finalizers = array_at(pod, {"metadata", "finalizers"});
    const json tracked = "batch.kubernetes.io/job-tracking";
    if (!has_finished(pod) && std::count(finalizers.begin(), finalizers.end(), tracked) > 0) {
      patch_status(client, path(), pod, {{"phase", "Failed"}}, stop);
    } else if (grace > 0ms) {  // Else only a finalizer keeps it.
      remove();
    }
    return std::nullopt;
  }

  void remove() const {
    const json options{{"gracePeriodSeconds", 0},
                       {"preconditions", {{"uid", text_at(pod, {"metadata", "uid"})}}}};
    const kube::Call call{
        .method = "DELETE", .path = path(), .body = options.dump(), .retry = false, .stop = stop};
    const auto response = client.send(call);
    if (!http::succeeded(response) && response.status != 404 && response.status != 409) {
      client.fail(call, response);
    }
  }
};

}  // namespace

std::optional<Duration> tend_pod(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                                 const json& pod, PodMemory& memory) {
  PodVisit visit{client, kubelet_lock.stop(), pod, memory};
  if (const auto deadline = parse_time(text_at(pod, {"metadata", "deletionTimestamp"}))) {
    return visit.end(*deadline);
  }
  if (has_finished(pod) || kubelet_lock.record().is_broken()) return std::nullopt;
  return visit.run(kubelet_lock.record().crashes_pods());
}

}  // namespace repool::sandbox
