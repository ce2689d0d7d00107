// On which nodes a PersistentVolume is stored.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "diff/index/nodes_by_label.hpp"
#include "model/workload.hpp"

namespace repool::diff {

// By its source and its node affinity.
bool is_stored_on_nodes(const PersistentVolume& volume);
// Whether the volume is stored on this node, and no other can use it.
bool lives_only_on(const PersistentVolume& volume, const Node& node, const NodesByLabel& nodes);
// For a volume that its driver replicates on nodes which it does not name: the folder that the driver's
// storage pods mount. Null for any other.
const char* storage_folder_of(const PersistentVolume& volume);

bool runs_only_control_plane(const Node& node);

// It refers to its arguments.
class VolumeNodes {
 public:
  // Whether a pod that is gone has used the volume on that node.
  using WasUsed = std::function<bool(const PersistentVolume&, const Node&)>;

  // `missing` stand for the Nodes that are gone, and are among `nodes`.
  VolumeNodes(const NodesByLabel& nodes, const std::vector<const Node*>& missing,
              const std::vector<Pod>& pods, WasUsed was_used)
      : nodes_(nodes), missing_(missing), pods_(pods), was_used_(std::move(was_used)) {}

  // For one that is stored on nodes, given those that its affinity admits.
  std::vector<const Node*> holders(const PersistentVolume& volume, std::vector<const Node*> admitted);

 private:
  bool has_replica(const Node& node, const PersistentVolume& volume) const;
  std::set<std::string_view> nodes_using(const PersistentVolume& volume);

  const NodesByLabel& nodes_;
  const std::vector<const Node*>& missing_;
  const std::vector<Pod>& pods_;
  WasUsed was_used_;
  // By claim. Few clusters need it, so it is made when it is first asked for.
  std::optional<std::map<std::string, std::set<std::string_view>>> users_;
};

}  // namespace repool::diff
