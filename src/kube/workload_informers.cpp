#include "kube/workload_informers.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <tuple>

#include "kube/objects/jobs.hpp"
#include "kube/objects/objects.hpp"
#include "kube/webhooks.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

// A controller tries again at least every 17 minutes.
constexpr Duration refusal_lifetime = 20min;

const json& service_outline() {
  static const auto outline = json::parse(
      R"({"metadata": {"namespace": true, "name": true}, "spec": {"selector": true, "type": true}})");
  return outline;
}

const json& claim_outline() {
  static const auto outline =
      json::parse(R"({"metadata": {"namespace": true, "name": true}, "spec": {"accessModes": true}})");
  return outline;
}

std::string name_if_shared(const json& claim) {
  const auto modes = texts_at(claim, {"spec", "accessModes"});
  if (modes.empty() || !std::ranges::all_of(modes, [](const auto& mode) { return mode.ends_with("Many"); }))
    return "";
  return text_at(claim, {"metadata", "namespace"}) + "/" + text_at(claim, {"metadata", "name"});
}

template <typename Value>
std::vector<Value> read_if_allowed(const Informer<Value>& view, const std::string& what,
                                   const std::stop_token& stop, Workloads& workloads) {
  view.require_current(stop);
  const auto entry = what + ": list is forbidden";
  if (view.is_forbidden() && std::ranges::count(workloads.unread, entry) == 0)
    workloads.unread.push_back(entry);
  std::vector<Value> values;
  view.append_to(values);
  return values;
}

}  // namespace

WorkloadInformers::WorkloadInformers(Client& client, const std::function<void()>& on_change)
    : client_(client),
      pods_(client, "/api/v1/pods", &pod_outline(), pod_from, on_change),
      budgets_(client, "/apis/policy/v1/poddisruptionbudgets", nullptr, budget_from, on_change),
      jobs_(
          client, "/apis/batch/v1/jobs", &job_outline(),
          [](const json& job) {
            return JobRetries{text_at(job, {"metadata", "uid"}), survives_evictions(job)};
          },
          on_change, IfForbidden::Empty),
      services_(client, "/api/v1/services", &service_outline(), service_from, on_change, IfForbidden::Empty),
      namespaces_(
          client, "/api/v1/namespaces", nullptr,
          [](const json& object) {
            return std::pair(text_at(object, {"metadata", "name"}),
                             text_map_at(object, {"metadata", "labels"}));
          },
          on_change, IfForbidden::Empty),
      refusals_(
          client, with_query("/api/v1/events", "fieldSelector", "reason=FailedCreate"), nullptr,
          [](const json& event) {
            return Refusal{text_at(event, {"involvedObject", "kind"}),
                           text_at(event, {"involvedObject", "uid"}),
                           cause_of_refusal(text_at(event, {"message"})),
                           parse_time(text_at(event, {"lastTimestamp"})).value_or(Time{})};
          },
          on_change, IfForbidden::Empty),
      shared_claims_(client, "/api/v1/persistentvolumeclaims", &claim_outline(), name_if_shared, on_change,
                     IfForbidden::Empty) {
  const auto follow = [&](const char* kind, const char* path) {
    controllers_.emplace_back(
        client, path, &controller_outline(kind),
        [kind](const json& object) { return controller_from(kind, object); }, on_change);
  };
  follow("Deployment", "/apis/apps/v1/deployments");
  follow("ReplicaSet", "/apis/apps/v1/replicasets");
  follow("ReplicationController", "/api/v1/replicationcontrollers");
  follow("StatefulSet", "/apis/apps/v1/statefulsets");
  for (const std::string kind : {"mutating", "validating"}) {
    webhooks_.emplace_back(client, "/apis/admissionregistration.k8s.io/v1/" + kind + "webhookconfigurations",
                           nullptr, webhooks_from, on_change, IfForbidden::Empty);
  }
}

Workloads WorkloadInformers::read(const std::stop_token& stop) const {
  pods_.require_current(stop);
  budgets_.require_current(stop);
  for (const auto& view : controllers_) view.require_current(stop);
  Workloads workloads;
  workloads.services = read_if_allowed(services_, "Services", stop, workloads);
  for (const auto& view : webhooks_) {
    for (auto& webhooks : read_if_allowed(view, "admission webhooks", stop, workloads))
      std::ranges::move(webhooks, std::back_inserter(workloads.webhooks));
  }
  for (auto& entry : read_if_allowed(namespaces_, "Namespaces", stop, workloads))
    workloads.namespace_labels.insert(std::move(entry));
  std::set<std::string> failing_jobs;
  for (auto& job : read_if_allowed(jobs_, "Jobs and CronJobs", stop, workloads)) {
    if (!job.survives_evictions) failing_jobs.insert(std::move(job.uid));
  }
  auto refusals = read_if_allowed(refusals_, "Events", stop, workloads);
  // A login that may not list claims only has fewer pods surge.
  shared_claims_.require_current(stop);
  std::vector<std::string> claims;
  shared_claims_.append_to(claims);
  std::erase(claims, "");
  workloads.shared_claims.insert(claims.begin(), claims.end());

  pods_.append_to(workloads.pods);
  for (auto& pod : workloads.pods) {
    if (pod.is_retried && pod.owner) pod.is_retried = !failing_jobs.contains(pod.owner->uid);
  }
  budgets_.append_to(workloads.budgets);
  for (const auto& view : controllers_) view.append_to(workloads.controllers);
  std::ranges::stable_sort(workloads.controllers, {},
                           [](const Controller& one) { return std::tie(one.ns, one.name); });
  add_refusals(std::move(refusals), workloads);
  return workloads;
}

bool WorkloadInformers::has_surging_pod(const std::stop_token& stop) const {
  pods_.require_current(stop);
  return pods_.any_of([](const Pod& pod) { return pod.surge.has_value(); });
}

void WorkloadInformers::add_refusals(std::vector<Refusal> refusals, Workloads& workloads) const {
  std::ranges::sort(refusals, {}, &Refusal::at);
  for (const auto& [kind, uid, cause, at] : refusals) {
    if (client_.server_time() >= at + refusal_lifetime) continue;
    if (kind == "DaemonSet") workloads.daemon_refusals[uid] = cause;
    if (kind != "StatefulSet") continue;
    const auto controller = std::ranges::find(workloads.controllers, uid, &Controller::uid);
    if (controller != workloads.controllers.end()) controller->refusal = cause;
  }
}

}  // namespace repool::kube
