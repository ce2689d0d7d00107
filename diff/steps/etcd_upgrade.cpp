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

}  // namespace

std::optional<Version> missing_etcd_patch(const Inventory& inventory, const NodeState& state) {
  const auto has = etcd_of(state);
  if (!has) return std::nullopt;
  const auto& tag = inventory.spec->settings.etcd_tag;
  const int next = tag.empty() ? release_of(inventory.target_version).etcd_minor
                               : version_of_tag(tag).value_or(Version()).minor;
  const auto needed = etcd_needed_for(has->minor + 1);
  if (next <= has->minor || !needed || *has >= *needed) return std::nullopt;
  // Once a member has gone on, the way out is to finish.
  const bool has_begun = std::ranges::any_of(inventory.node_states, [&](const NodeState& other) {
    return etcd_of(other).value_or(*has).minor > has->minor;
  });
  return has_begun ? std::nullopt : needed;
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
