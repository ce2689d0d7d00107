#include "diff/steps/cluster_tasks.hpp"

#include "diff/state/node_markers.hpp"

namespace repool::diff {

bool encrypts_secrets(const Inventory& inventory, const NodeState& state) {
  if (!state.is_control() || inventory.spec->settings.encrypt_secrets != true) return false;
  const NodeState* first = nullptr;
  for (const auto& other : inventory.node_states) {
    if (!other.is_control()) continue;
    if (!other.host_says(&HostState::set_up) || other.busy() || other.upgrading() || other.withdrawn() ||
        other.wanted_by == nullptr || !other.ready() || is_in_maintenance(*other.node) ||
        other.host->encryption < Encryption::Reads)
      return false;
    if (first == nullptr && other.host->encryption != Encryption::Complete) first = &other;
  }
  return first == &state;
}

bool takes_scheduled_backup(const Inventory& inventory, const NodeState& state) {
  const auto& interval = inventory.policy.backup_interval;
  if (!state.is_control() || !interval) return false;
  const NodeState* first = nullptr;
  for (const auto& other : inventory.node_states) {
    // An outgoing host takes its snapshots with it.
    if (!other.is_control() || other.wanted_by == nullptr || !other.host_says(&HostState::set_up)) continue;
    const auto& last = other.host->backed_up;
    // A date from a clock that was far ahead must not put backups off.
    if (last && std::chrono::abs(inventory.input.observation.at - *last) < *interval) return false;
    const bool can = other.node != nullptr && !other.busy() && other.etcd != nullptr && other.etcd->healthy;
    if (first == nullptr && can) first = &other;
  }
  return first == &state;
}

}  // namespace repool::diff
