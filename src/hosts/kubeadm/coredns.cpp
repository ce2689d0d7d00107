#include "hosts/kubeadm/coredns.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/objects/objects.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

// The node controller takes its not-ready taint off within seconds.
constexpr Duration taint_limit = 20s;

std::vector<Pod> replicas_on_one_node(const Session& session, const std::stop_token& stop) {
  std::vector<Pod> pods;
  session.client->list(
      kube::with_query("/api/v1/namespaces/kube-system/pods", "labelSelector", "k8s-app=kube-dns"),
      [&](const nlohmann::json& pod) { pods.push_back(kube::pod_from(pod)); }, {.stop = stop});
  const bool together = pods.size() > 1 && std::ranges::all_of(pods, [&](const Pod& pod) {
                          return !pod.node.empty() && !pod.terminates_at && pod.node == pods.front().node;
                        });
  return together ? pods : std::vector<Pod>();
}

// Nothing while it is only not Ready.
std::optional<bool> takes_coredns(const Node& node) {
  bool starts = node.readiness != Readiness::Ready;
  for (const auto& taint : node.metadata.taints) {
    if (taint.key == "node.kubernetes.io/not-ready") {
      starts = true;
    } else if (taint.effect != "PreferNoSchedule" && taint.key != keys::control_plane) {
      return false;
    }
  }
  return starts ? std::nullopt : std::optional(true);
}

}  // namespace

void spread_coredns(const Session& session, const std::string& joined, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + taint_limit;
  do {
    const auto replicas = replicas_on_one_node(session, stop);
    if (replicas.empty() || replicas.front().node == joined) return;
    const auto crowded = session.cluster->read_node(replicas.front().node);
    const auto node = session.cluster->read_node(joined);
    if (!crowded || is_locked(*crowded) || !node || takes_coredns(*node) == false) return;
    if (!takes_coredns(*node).has_value()) continue;
    // One that is not Ready, if there is any.
    const auto& chosen = *std::ranges::min_element(replicas, {}, &Pod::ready);
    if (session.cluster->evict(chosen).outcome == apply::Eviction::Outcome::Accepted)
      log::info(
          fmt::format("evicted pod {}, since all of CoreDNS ran on {}", full_name(chosen), crowded->name));
    return;
  } while (std::chrono::steady_clock::now() < deadline && pause_unless_stopped(200ms, stop));
}

}  // namespace repool::hosts
