#include "diff/scheduling/pod_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "diff/data/volume_nodes.hpp"
#include "diff/scheduling/blocking_nodes.hpp"
#include "diff/workloads/operator_budgets.hpp"

namespace repool::diff {
namespace {

// Its operator makes the like for each node, directly or by a Deployment, and drops it with the node.
bool is_made_for_node(const Scene& scene, const Pod& pod, const Node& node) {
  const auto* controller = scene.controller_of(pod);
  const auto& maker =
      controller != nullptr && controller->kind == "Deployment" ? controller->owner : pod.owner;
  return maker && is_operators_kind(*maker) && is_pinned(pod, node);
}

bool needs_another_node(const Scene& scene, const Pod& pod) {
  const auto* node = scene.station_of(pod).node;
  if (!pod.owner || node == nullptr || is_awaited(pod, scene.policy.drain) ||
      is_made_for_node(scene, pod, *node))
    return false;
  return std::ranges::none_of(binding_volumes(scene, pod), [&](const PersistentVolume* volume) {
    return lives_only_on(*volume, *node, scene.nodes_by_label);
  });
}

Turn turn_of(const Station& station) {
  if (station.node == nullptr) return Turn::Pending;
  if (!station.leaving) return Turn::InPlace;
  return station.locked ? Turn::Locked : Turn::Leaving;
}

// All that a pod's profile depends on.
struct Circumstances {
  const Pod* first_twin = nullptr;
  std::vector<const PersistentVolume*> volumes;
  std::string_view architecture;  // Of its node, if that leaves.
  bool operator==(const Circumstances&) const = default;
};

Profile profile_in(const Circumstances& circumstances, const Ties& ties, const SpreadRules& spread) {
  const auto& needs = circumstances.first_twin->needs;
  NodeRules rules{
      .selector = needs.node_selector, .affinity = needs.node_affinity, .tolerations = needs.tolerations};
  for (const auto* volume : circumstances.volumes) rules.volumes.push_back(volume->affinity);
  for (const auto& resource : needs.requests.other) rules.resources.push_back(resource.first);
  if (!circumstances.architecture.empty()) {
    // One that names architectures has said where it runs.
    const auto named = label_keys_of(rules);
    if (!named.contains(keys::architecture) && !named.contains("beta.kubernetes.io/arch"))
      rules.architecture = circumstances.architecture;
  }
  return {.footprint = footprint_of(*circumstances.first_twin, ties, spread), .rules = std::move(rules)};
}

auto likeness_of(const Pod& pod, const Profile& profile) {
  static const Owner nobody;
  const auto& owner = pod.owner ? *pod.owner : nobody;
  return std::tie(pod.ns, owner.name, owner.kind, profile.rules.architecture, profile.rules.volumes,
                  profile.footprint.ties, profile.footprint.spread, pod.needs);
}

class Batcher {
 public:
  Batcher(const Scene& scene, const Ties& ties, const SpreadRules& spread, std::deque<Profile>& profiles)
      : scene_(scene), ties_(ties), spread_(spread), profiles_(profiles) {}

  void add(const Pod& pod) {
    const auto& station = scene_.station_of(pod);
    Circumstances circumstances{&scene_.first_twin_of(pod), binding_volumes(scene_, pod)};
    if (station.leaving) circumstances.architecture = station.architecture;
    if (kin_ == nullptr || circumstances != last_) {
      kin_ = &kin_in(circumstances);
      last_ = std::move(circumstances);
    }
    const auto turn = turn_of(station);
    const auto [entry, is_new] =
        kin_->batches.try_emplace({turn, turn == Turn::InPlace ? station.node : nullptr}, batches.size());
    if (is_new) batches.push_back({turn, kin_->profile});
    batches[entry->second].pods.push_back(&pod);
  }

  std::vector<Batch> batches;

 private:
  struct Kin {
    const Profile* profile = nullptr;
    std::map<std::pair<Turn, const Node*>, std::size_t> batches;
  };

  Kin& kin_in(const Circumstances& circumstances) {
    const auto& profile = profiles_.emplace_back(profile_in(circumstances, ties_, spread_));
    const auto [entry, is_new] =
        by_likeness_.try_emplace(likeness_of(*circumstances.first_twin, profile), Kin{&profile});
    if (!is_new) profiles_.pop_back();
    return entry->second;
  }

  const Scene& scene_;
  const Ties& ties_;
  const SpreadRules& spread_;
  std::deque<Profile>& profiles_;
  std::map<decltype(likeness_of({}, {})), Kin> by_likeness_;
  Circumstances last_;  // Those of the pod before,
  Kin* kin_ = nullptr;  // and its kin.
};

}  // namespace

Cast cast_of(const Scene& scene) {
  Cast cast;
  cast.to_place.reserve(scene.moving.size());
  for (const auto* pod : scene.moving) {
    if (needs_another_node(scene, *pod)) cast.to_place.push_back(pod);
  }
  for (const auto& pod : scene.workloads.pods) {
    if (pod.phase == PodPhase::Finished) continue;
    const auto& station = scene.station_of(pod);
    if (pod.terminates_at) {
      if (station.is_drained()) cast.ending.push_back(&pod);
    } else if (pod.node.empty()) {
      cast.to_place.push_back(&pod);
    } else if (!station.leaving) {
      cast.staying.push_back(&pod);
    }
  }
  return cast;
}

Footprint footprint_of(const Pod& pod, const Ties& ties, const SpreadRules& spread) {
  return {pod.needs.requests, pod.needs.host_ports, ties.of(pod), spread.of(pod)};
}

std::vector<Batch> batches_of(const Scene& scene, const Cast& cast, const Ties& ties,
                              const SpreadRules& spread, std::deque<Profile>& profiles) {
  Batcher batcher(scene, ties, spread, profiles);
  for (const auto* pod : cast.to_place) batcher.add(*pod);
  return std::move(batcher.batches);
}

std::vector<const PersistentVolume*> binding_volumes(const Scene& scene, const Pod& pod) {
  std::vector<const PersistentVolume*> volumes;
  for (const auto& claim : pod.claims) {
    // An ephemeral volume is made anew. Operators name lasting claims after their pods too.
    if (pod.owner && !is_operators_kind(*pod.owner) && claim.starts_with(pod.name + "-")) continue;
    const auto* volume = scene.volume_of(pod.ns + "/" + claim);
    if (volume != nullptr && !volume->affinity.empty()) volumes.push_back(volume);
  }
  return volumes;
}

}  // namespace repool::diff
