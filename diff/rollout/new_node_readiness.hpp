// Whether a new or restarted node that is Ready can also run pods.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "diff/state/inventory.hpp"

namespace repool::diff {

// It compares the nodes that are younger than an outgoing one with the outgoing ones.
class NodeFitness {
 public:
  explicit NodeFitness(const Inventory& inventory);
  // For a wanted node: why it does not count yet.
  std::optional<Wait> wait_for(const NodeState& state) const;

 private:
  struct Daemon {
    const Pod* on_old_node = nullptr;
    bool is_down_on_old_node = false;
    std::map<std::string_view, const Pod*> by_node;
  };

  std::optional<Wait> unready_daemon(const Node& node) const;

  const Inventory& inventory_;
  std::optional<Time> youngest_old_;
  std::map<std::pair<std::string_view, std::string_view>, Daemon> daemons_;  // By namespace and name.
};

// Those on which a replica is broken. Empty if the cluster's contents were not read.
std::set<std::string_view> nodes_with_broken_pods(const Inventory& inventory);

// Whether a node that was worked on in place is uncordoned before `minReadySeconds` are over: it is Ready,
// and a replica that was made since its drain began fits nowhere else. The next node still waits for that
// time.
bool reopens_early(const Inventory& inventory, const NodeState& state);

}  // namespace repool::diff
