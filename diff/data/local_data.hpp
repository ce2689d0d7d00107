// What data a machine holds. This is the one place that decides it, for plans, repairs and the last
// observation before a deletion.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/host.hpp"
#include "model/node.hpp"
#include "model/workload.hpp"

namespace repool::diff {

struct LocalData {
  enum class Kind {
    Volume,
    HostPath,
    LeftHostPath,  // Its pod was evicted, and only the Node's annotation tells of it.
    LeftFiles,     // No pod that is there writes to it, but one has, or may have.
    Replica,       // The volume is on some of the nodes, and nothing shows on which.
    DataDisk,
    UnseenDisk,  // The machine has a data disk, and nobody has seen what is on it.
    UnseenNode,  // Its Node is gone, with its pods, and its host does not answer.
  };
  Kind kind = Kind::Volume;
  std::string object;  // As "PersistentVolume archive", "StatefulSet shop/db" or "DataDisk MACHINE".
  std::string path;    // Empty if it is not known.
  std::string claim;   // "namespace/name", for a volume that is bound.
  std::string storage_class;
  bool needs_look = false;  // It is there only if the host has files at `path`.
  auto operator<=>(const LocalData&) const = default;
};

// A node whose machine is to go.
struct LeavingNode {
  std::string name;
  bool dead = false;         // No gate is asked for its pods.
  bool for_version = false;  // It goes only because of a version upgrade.
  // Unknown only for a machine that has a data disk.
  DataDisk data_disk = DataDisk::Empty;
  // For one whose Node is gone:
  StringMap labels;        // those that repool gave it,
  bool unseen = false;     // and whether it has run pods and is out of reach.
  std::string machine_id;  // Empty if only the cluster's API is known.
  bool joined = false;
  StringMap written_paths;  // As in its NodeRecord.
  bool silent = false;      // Its host does not answer.
  bool for_refused_commit = false;
  StringMap drain_marks;       // As in its NodeRecord.
  bool moves_volumes = false;  // It has a drain to come, in which the policy's `localVolumes` apply.
};

// As "NODE/3f9c2ab4". A replacement has the node's name, and must not inherit what was given up.
std::string machine_name(const LeavingNode& node);

struct ClusterData {
  const std::vector<Node>& nodes;
  const Workloads& workloads;
  const std::vector<PersistentVolume>& volumes;
  const std::vector<Controller>& jobs;
};

// By node; sorted. With `for_host_check`, it includes what only a check of the host's disks can settle.
std::map<std::string, std::vector<LocalData>> find_local_data(const ClusterData& cluster,
                                                              const std::vector<LeavingNode>& leaving,
                                                              bool for_host_check = false);

}  // namespace repool::diff
