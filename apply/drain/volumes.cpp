#include "apply/drain/volumes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apply/drain/eviction_filter.hpp"
#include "model/text.hpp"

namespace repool::apply {

std::optional<Wait> attachment_wait(Cluster& api, const std::string& node, const std::vector<Pod>& pods,
                                    bool all_pods_stay) {
  std::set<std::string> staying;
  for (const auto& pod : pods) {
    // A finished pod stays too, but Kubernetes detaches its volumes.
    const bool resident = stays_on_node(pod) && pod.phase != PodPhase::Finished;
    if (!resident && !all_pods_stay) continue;
    for (const auto& claim : pod.claims) staying.insert(pod.ns + "/" + claim);
  }
  std::vector<std::string> attached;
  for (const auto& volume : api.read_attached_volumes(node)) {
    if (!staying.contains(volume.claim))
      attached.push_back(volume.claim.empty() ? volume.name : volume.claim);
  }
  if (attached.empty()) return std::nullopt;
  return Wait{
      node, wait_reasons::volume_attached,
      fmt::format("node {} is drained, but volumes are still attached to it: {}", node, list_some(attached))};
}

}  // namespace repool::apply
