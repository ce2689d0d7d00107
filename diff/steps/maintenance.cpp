#include "diff/steps/maintenance.hpp"

#include <algorithm>

#include "diff/guards/control_plane.hpp"
#include "diff/state/metadata.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/steps/etcd_upgrade.hpp"
#include "diff/steps/reasons.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// Whether `other` keeps out pods that `own` lets in. Kubernetes' own taints come and go with a node's state.
bool repels_more(const NodeMetadata& other, const NodeMetadata& own) {
  return std::ranges::any_of(other.taints, [&](const Taint& taint) {
    return taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/") &&
           std::ranges::count(own.taints, taint) == 0;
  });
}

// When its turn comes. Control nodes have theirs before compute nodes are made or removed.
bool has_other_schedulable_node(const Inventory& inventory, const MachineIdentity& node,
                                const NodeMetadata& own) {
  const bool control = node.role == Role::Control;
  const auto is_there_now = [&](const NodeState& other) {
    if (other.identity.name == node.name || other.node == nullptr || other.machine == nullptr ||
        other.identity.role == Role::LoadBalancer)
      return false;
    const bool stays = other.wanted_by != nullptr || other.locked() || (control && !other.is_control());
    const bool open = !other.node->unschedulable || is_in_maintenance(*other.node);
    return stays && open && !repels_more(other.node->metadata, own);
  };
  const auto will_be_there = [&](const DesiredNode& desired_node) {
    const bool is_own =
        pool_key(*desired_node.pool) == pool_key(node) && desired_node.ordinal == node.ordinal;
    const bool in_time =
        desired_node.pool->role == Role::Control || (!control && desired_node.pool->role == Role::Compute);
    return desired_node.state == nullptr && !is_own && in_time &&
           !repels_more(wanted_metadata(*inventory.spec, *desired_node.pool), own);
  };
  // Its own pool comes first, since all others may have taints that it has not.
  return std::ranges::any_of(inventory.states_of(pool_key(node)), is_there_now) ||
         std::ranges::any_of(inventory.node_states, is_there_now) ||
         std::ranges::any_of(inventory.desired_nodes, will_be_there);
}

}  // namespace

bool certificates_are_due(const Inventory& inventory, const NodeState& state) {
  const auto& expiry = state.known.certificates_expire;
  // An offline plan does not know the time.
  return state.host != nullptr && expiry && *expiry < inventory.input.observation.at + renewal_margin;
}

std::optional<Step> maintenance_step(const Inventory& inventory, const NodeState& state) {
  if (!state.version) return std::nullopt;
  const bool begun = is_in_maintenance(*state.node);
  // Its kubelet may not have reported since it was upgraded.
  const auto serviced = last_service(*state.node);
  const Version has = std::max(*state.version, serviced ? serviced->version : Version{});
  // One that has begun ends before the control plane's next upgrade, so it cannot go past that.
  Version wanted = begun && !state.is_control() ? std::min(inventory.target_version, inventory.version)
                                                : inventory.target_version;
  // A lock can hold etcd's patches for months. Neither a renewal nor the uncordon after it waits for them.
  const bool puts_upgrade_off = state.is_control() && !state.upgrading() &&
                                (begun || certificates_are_due(inventory, state)) &&
                                awaits_etcd_patches(inventory);
  if (puts_upgrade_off) wanted = has;
  UpgradeNode upgrade{.version = std::max(has, wanted)};
  std::vector<std::string> causes;
  const auto due = [&](bool& task, bool is_due, const std::string& cause) {
    task |= is_due;
    if (is_due) causes.push_back(cause);
  };
  const auto& known = state.known;
  const auto& token = inventory.policy.reboot_token;
  due(upgrade.maintenance.upgrade, has < wanted, has < wanted ? version_change(has, wanted) : "");
  due(upgrade.maintenance.upgrade, causes.empty() && state.upgrading(), "an upgrade was cut short");
  due(upgrade.maintenance.upgrade,
      !puts_upgrade_off && known.settings != inventory.settings_for(state.identity.role),
      "its settings changed");
  if (certificates_are_due(inventory, state)) {
    due(upgrade.maintenance.renew_certificates, true,
        "renew certificates that expire on " + format_time(*known.certificates_expire).substr(0, 10));
  }
  due(upgrade.maintenance.reboot, !token.empty() && token != known.reboot_token,
      inventory.spec->settings.os_upgrade_token.empty() ? "reboot for a new rebootToken"
      : upgrade.maintenance.upgrade ? "upgrade the OS's packages if osUpgradeToken is new, and reboot"
                                    : "reboot for a new token");
  if (causes.empty() && !begun) return std::nullopt;
  upgrade.skip_drain = upgrade.maintenance.any() &&
                       !has_other_schedulable_node(inventory, state.identity, state.node->metadata);
  upgrade.may_stop_api = upgrade.maintenance.any() && state.is_control() && accepts_api_downtime(inventory);
  return Step{upgrade, state.identity, causes.empty() ? "put it back in service" : join(causes, ", ")};
}

Step later_upgrade_step(const Inventory& inventory, const Pool& pool, const MachineIdentity& node,
                        const Version& from) {
  const UpgradeNode upgrade{
      .version = inventory.target_version,
      .maintenance = {.upgrade = true},
      .skip_drain = !has_other_schedulable_node(inventory, node, wanted_metadata(*inventory.spec, pool)),
      .may_stop_api = node.role == Role::Control && accepts_api_downtime(inventory)};
  return {upgrade, node, version_change(from, inventory.target_version)};
}

}  // namespace repool::diff
