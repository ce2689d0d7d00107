// A Kubernetes Node, cut down to what repool reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node_metadata.hpp"
#include "model/scheduling.hpp"
#include "model/time.hpp"

namespace repool {

// The Ready condition: True; False or not yet reported; Unknown.
enum class Readiness { Ready, NotReady, Unreachable };

struct Node {
  std::string name;
  std::string uid;
  std::string resource_version;
  NodeMetadata metadata;
  bool unschedulable = false;
  Readiness readiness = Readiness::NotReady;
  Time readiness_since;  // The condition's last transition, else the Node's creation.
  std::string kubelet_version;
  std::string boot_id;
  std::optional<Resources> allocatable;  // Nothing until its kubelet reports.
  std::vector<std::string> pressures;  // The conditions that should be false and are true, as "DiskPressure".
  std::vector<std::string> finalizers;
  Time created;
  bool operator==(const Node&) const = default;
};

// The key alone locks, whatever its value.
inline bool is_locked(const Node& node) { return node.metadata.labels.contains(keys::lock); }

}  // namespace repool
