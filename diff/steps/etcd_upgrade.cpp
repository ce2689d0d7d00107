#include "diff/steps/etcd_upgrade.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/guards/control_plane.hpp"
#include "model/releases.hpp"

namespace repool::diff {
namespace {

std::optional<Version> etcd_of(const NodeState& state) {
  return state.host_says(&HostState::set_up) ? state.host->etcd : std::nullopt;
}

// The patch release that all members need, if etcd's step to its next minor release is still ahead of them
// all. Once a member has gone on, the way out is to finish.
std::optional<Version> needed_patch(const Inventory& inventory) {
  std::optional<Version> newest;
  for (const auto& state : inventory.node_states) {
    if (state.is_control()) newest = std::max(newest, etcd_of(state));
  }
  const auto& tag = inventory.spec->settings.etcd_tag;
  const int next = tag.empty() ? release_of(inventory.target_version).etcd_minor
                               : version_of_tag(tag).value_or(Version()).minor;
  return newest && next > newest->minor ? etcd_needed_for(newest->minor + 1) : std::nullopt;
}

bool stays_in_etcd(const NodeState& state) {
  return state.is_control() && state.wanted_by != nullptr && state.joined && state.node != nullptr &&
         state.machine != nullptr;
}

}  // namespace

std::optional<Version> missing_etcd_patch(const Inventory& inventory, const NodeState& state) {
  const auto has = etcd_of(state);
  const auto needed = has ? needed_patch(inventory) : std::nullopt;
  return has < needed ? needed : std::nullopt;
}

const NodeState* unknown_etcd_patch(const Inventory& inventory) {
  if (!inventory.spec->settings.etcd_tag.empty() || !needed_patch(inventory)) return nullptr;
  const auto silent = std::ranges::find_if(
      inventory.node_states, [](const NodeState& state) { return stays_in_etcd(state) && !state.answers(); });
  return silent == inventory.node_states.end() ? nullptr : &*silent;
}

bool awaits_etcd_patches(const Inventory& inventory) {
  const auto lacks_it = [&](const NodeState& state) {
    // One that leaves gets no patch, so the upgrade waits until it has left.
    return (stays_in_etcd(state) || state.etcd != nullptr) && missing_etcd_patch(inventory, state);
  };
  return inventory.spec->settings.etcd_tag.empty() &&
         (unknown_etcd_patch(inventory) != nullptr || std::ranges::any_of(inventory.node_states, lacks_it));
}

std::optional<Step> etcd_upgrade_step(const Inventory& inventory, const NodeState& state) {
  const auto needed = missing_etcd_patch(inventory, state);
  if (!needed || !inventory.spec->settings.etcd_tag.empty()) return std::nullopt;
  return Step{
      UpdateNode{
          .metadata = state.node->metadata, .etcd = needed, .may_stop_api = accepts_api_downtime(inventory)},
      state.identity,
      fmt::format("etcd {} -> {}, which etcd asks for before 3.{}", number_of(*state.host->etcd),
                  number_of(*needed), needed->minor + 1)};
}

}  // namespace repool::diff
