#include "diff/workloads/webhook_backends.hpp"

#include <algorithm>

namespace repool::diff {
namespace {

bool looks_at_namespace(const Webhook& webhook, const Workloads& workloads, const std::string& ns) {
  const auto labels = workloads.namespace_labels.find(ns);
  return matches(webhook.namespace_selector, labels == workloads.namespace_labels.end()
                                                 ? StringMap{{"kubernetes.io/metadata.name", ns}}
                                                 : labels->second);
}

std::vector<const Pod*> pods_behind(const Webhook& webhook, const Workloads& workloads) {
  const auto service = std::ranges::find_if(workloads.services, [&](const Service& one) {
    return one.ns == webhook.service_ns && one.name == webhook.service_name;
  });
  std::vector<const Pod*> pods;
  if (service == workloads.services.end()) return pods;
  for (const auto& pod : workloads.pods) {
    if (pod.phase != PodPhase::Finished && selects(*service, pod)) pods.push_back(&pod);
  }
  return pods;
}

}  // namespace

std::map<const Pod*, WebhookBackend> webhook_backends(const Workloads& workloads) {
  std::map<const Pod*, WebhookBackend> backends;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Pod*>> by_service;
  for (const auto& webhook : workloads.webhooks) {
    if (!webhook.fails_closed) continue;
    const auto [entry, is_new] = by_service.try_emplace({webhook.service_ns, webhook.service_name});
    if (is_new) entry->second = pods_behind(webhook, workloads);
    const auto& pods = entry->second;
    const auto ready =
        std::ranges::count_if(pods, [](const Pod* pod) { return pod->ready && !pod->terminates_at; });
    for (const auto* pod : pods) {
      const bool is_needed = webhook.sees_new_pods && ready == 1 && pod->ready && !pod->terminates_at &&
                             matches(webhook.object_selector, pod->labels) &&
                             looks_at_namespace(webhook, workloads, pod->ns);
      if (is_needed || !backends.contains(pod)) backends[pod] = {&webhook, is_needed, pods.size() == 1};
    }
  }
  return backends;
}

const Webhook* eviction_webhook(const Workloads& workloads, const Pod& pod, bool Webhook::*flag) {
  const auto found = std::ranges::find_if(workloads.webhooks, [&](const Webhook& webhook) {
    return webhook.*flag && looks_at_namespace(webhook, workloads, pod.ns);
  });
  return found == workloads.webhooks.end() ? nullptr : &*found;
}

}  // namespace repool::diff
