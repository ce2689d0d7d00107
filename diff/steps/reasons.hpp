// Why a node is created or removed, in the terms of the manifest.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "diff/state/inventory.hpp"

namespace repool::diff {

// What many nodes' reasons rest on is worked out once.
class Reasons {
 public:
  explicit Reasons(const Inventory& inventory);

  std::string for_creation(const DesiredNode& desired_node, const MachineIdentity& identity) const;
  // For a node that the manifest no longer wants.
  std::string for_outgoing(const NodeState& state) const;

 private:
  // Among the pools of one role. Each is null if there are none or several.
  struct Succession {
    const NodeState* departure = nullptr;  // Of the one pool that has left the manifest.
    const Pool* arrival = nullptr;         // The one that has no working node yet.
  };

  const Pool* sole_arrival(Role role) const;
  std::string count_change(const Pool& pool) const;
  std::string new_pool_reason(const Pool& pool) const;
  std::string growth_reason(const Pool& pool) const;
  std::string host_of(const NodeState& state) const;

  const Inventory& inventory_;
  std::map<const Pool*, std::size_t> joined_;
  std::map<Role, Succession> successions_;
  std::map<const Pool*, std::string> growth_reasons_;
  std::map<std::pair<const PoolRecord*, std::string>, std::string> recorded_hosts_;  // By pool and hash.
};

std::string version_change(const Version& from, const Version& to);
// For one that it wants, but that is broken.
std::string repair_reason(const Inventory& inventory, const NodeState& state);

}  // namespace repool::diff
