#include "diff/scheduling/pod_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "diff/data/volume_groups.hpp"
#include "diff/data/volume_nodes.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/workloads/operator_budgets.hpp"

namespace repool::diff {
namespace {

// Its operator makes the like for each node, directly or by a Deployment, and drops it with the node.
bool is_made_for_node(const ClusterSnapshot& snapshot, const Pod& pod, const Node& node) {
  const auto* controller = snapshot.controller_of(pod);
  const auto& maker =
      controller != nullptr && controller->kind == "Deployment" ? controller->owner : pod.owner;
  return maker && is_operators_kind(*maker) && is_pinned(pod, node);
}

// It is moved to the pod's next node, or made anew there.
bool follows_pod(const ClusterSnapshot& snapshot, const Pod& pod, const PersistentVolume& volume) {
  const auto& node_info = snapshot.node_info_of(pod);
  return node_info.leaving && node_info.node != nullptr && !volume.path.empty() &&
         rule_for(snapshot.policy, volume) != nullptr && is_pinned_to(volume.affinity, *node_info.node);
}

bool needs_another_node(const ClusterSnapshot& snapshot, const Pod& pod) {
  const auto* node = snapshot.node_info_of(pod).node;
  if (!pod.owner || node == nullptr || is_awaited(pod, snapshot.policy.drain) ||
      is_made_for_node(snapshot, pod, *node))
    return false;
  return std::ranges::none_of(binding_volumes(snapshot, pod), [&](const PersistentVolume* volume) {
    return lives_only_on(*volume, *node, snapshot.nodes_by_label);
  });
}

Priority priority_of(const NodeInfo& node_info) {
  if (node_info.node == nullptr) return Priority::Pending;
  if (!node_info.leaving) return Priority::InPlace;
  return node_info.locked ? Priority::Locked : Priority::Leaving;
}

// All that a pod's profile depends on.
struct ProfileKey {
  const Pod* representative = nullptr;
  std::vector<const PersistentVolume*> volumes;
  std::string_view architecture;  // Of its node, if that leaves.
  bool operator==(const ProfileKey&) const = default;
};

Profile profile_in(const ProfileKey& key, const AffinityTerms& affinity_terms, const SpreadRules& spread) {
  const auto& needs = key.representative->needs;
  NodeRules rules{
      .selector = needs.node_selector, .affinity = needs.node_affinity, .tolerations = needs.tolerations};
  for (const auto* volume : key.volumes) rules.volumes.push_back(volume->affinity);
  for (const auto& resource : needs.requests.other) rules.resources.push_back(resource.first);
  if (!key.architecture.empty()) {
    // One that names architectures has said where it runs.
    const auto named = label_keys_of(rules);
    if (!named.contains(keys::architecture) && !named.contains("beta.kubernetes.io/arch"))
      rules.architecture = key.architecture;
  }
  return {.usage = usage_of(*key.representative, affinity_terms, spread), .rules = std::move(rules)};
}

auto likeness_of(const Pod& pod, const Profile& profile) {
  static const Owner nobody;
  const auto& owner = pod.owner ? *pod.owner : nobody;
  return std::tie(pod.ns, owner.name, owner.kind, profile.rules.architecture, profile.rules.volumes,
                  profile.usage.affinity_terms, profile.usage.spread, pod.needs);
}

class Batcher {
 public:
  Batcher(const ClusterSnapshot& snapshot, const AffinityTerms& affinity_terms, const SpreadRules& spread,
          std::deque<Profile>& profiles)
      : snapshot_(snapshot), affinity_terms_(affinity_terms), spread_(spread), profiles_(profiles) {}

  void add(const Pod& pod) {
    const auto& node_info = snapshot_.node_info_of(pod);
    ProfileKey key{&snapshot_.representative_of(pod), binding_volumes(snapshot_, pod)};
    if (node_info.leaving) key.architecture = node_info.architecture;
    if (kin_ == nullptr || key != last_) {
      kin_ = &kin_in(key);
      last_ = std::move(key);
    }
    const auto priority = priority_of(node_info);
    const auto [entry, is_new] = kin_->batches.try_emplace(
        {priority, priority == Priority::InPlace ? node_info.node : nullptr}, batches.size());
    if (is_new) batches.push_back({priority, kin_->profile});
    batches[entry->second].pods.push_back(&pod);
  }

  std::vector<PodBatch> batches;

 private:
  struct SimilarPods {
    const Profile* profile = nullptr;
    std::map<std::pair<Priority, const Node*>, std::size_t> batches;
  };

  SimilarPods& kin_in(const ProfileKey& key) {
    const auto& profile = profiles_.emplace_back(profile_in(key, affinity_terms_, spread_));
    const auto [entry, is_new] =
        by_likeness_.try_emplace(likeness_of(*key.representative, profile), SimilarPods{&profile});
    if (!is_new) profiles_.pop_back();
    return entry->second;
  }

  const ClusterSnapshot& snapshot_;
  const AffinityTerms& affinity_terms_;
  const SpreadRules& spread_;
  std::deque<Profile>& profiles_;
  std::map<decltype(likeness_of({}, {})), SimilarPods> by_likeness_;
  ProfileKey last_;             // Those of the pod before,
  SimilarPods* kin_ = nullptr;  // and its kin.
};

}  // namespace

PodSets pod_sets_of(const ClusterSnapshot& snapshot) {
  PodSets pod_sets;
  pod_sets.to_place.reserve(snapshot.moving.size());
  for (const auto* pod : snapshot.moving) {
    if (needs_another_node(snapshot, *pod)) pod_sets.to_place.push_back(pod);
  }
  for (const auto& pod : snapshot.workloads.pods) {
    if (pod.phase == PodPhase::Finished) continue;
    const auto& node_info = snapshot.node_info_of(pod);
    if (pod.terminates_at) {
      if (node_info.is_drained()) pod_sets.ending.push_back(&pod);
    } else if (pod.node.empty()) {
      pod_sets.to_place.push_back(&pod);
    } else if (!node_info.leaving) {
      pod_sets.staying.push_back(&pod);
    }
  }
  return pod_sets;
}

PodUsage usage_of(const Pod& pod, const AffinityTerms& affinity_terms, const SpreadRules& spread) {
  return {pod.needs.requests, pod.needs.host_ports, affinity_terms.of(pod), spread.of(pod)};
}

std::vector<PodBatch> batches_of(const ClusterSnapshot& snapshot, const PodSets& pod_sets,
                                 const AffinityTerms& affinity_terms, const SpreadRules& spread,
                                 std::deque<Profile>& profiles) {
  Batcher batcher(snapshot, affinity_terms, spread, profiles);
  for (const auto* pod : pod_sets.to_place) batcher.add(*pod);
  return std::move(batcher.batches);
}

std::vector<const PersistentVolume*> binding_volumes(const ClusterSnapshot& snapshot, const Pod& pod) {
  std::vector<const PersistentVolume*> volumes;
  for (const auto& claim : pod.claims) {
    // An ephemeral volume is made anew. Operators name lasting claims after their pods too.
    if (pod.owner && !is_operators_kind(*pod.owner) && claim.starts_with(pod.name + "-")) continue;
    const auto* volume = snapshot.volume_of(pod.ns + "/" + claim);
    if (volume != nullptr && !volume->affinity.empty() && !follows_pod(snapshot, pod, *volume))
      volumes.push_back(volume);
  }
  return volumes;
}

}  // namespace repool::diff
