// How far the local volumes of one pod, or of pods that share a claim, are on their way off a node. The
// cluster keeps it, so that any run can go on with it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "model/volume_rule.hpp"

namespace repool {

// Recreate has only Preparing and Starting.
enum class MoveStage {
  Preparing,  // The pods run on the source, and the volumes are copied beside them.
  LastCopy,   // The pods have ended. The PersistentVolumes are removed, so that no pod can start.
  Verified,   // The PersistentVolumes are created again, on the target.
  Starting,   // The source is kept until the pods are Ready.
  Undoing,    // The pods get the source back, and the copy is deleted.
  Failed,     // All is undone, until `retry_at`.
};

struct MovedVolume {
  std::string name;
  std::string claim;  // "namespace/name"
  std::string path;   // The same on both nodes.
  // The PersistentVolume as it was on the source: its UID, and all that it takes to create it again.
  std::string uid;
  std::string object;
  bool operator==(const MovedVolume&) const = default;
};

struct MoveEnd {
  std::string node;
  std::string machine_id;  // A repair gives the node's name to another machine.
  bool operator==(const MoveEnd&) const = default;
};

struct VolumeMove {
  std::string name;
  std::string resource_version;  // Empty until it is stored.
  VolumeAction action = VolumeAction::Move;
  MoveStage stage = MoveStage::Preparing;
  MoveEnd source;
  MoveEnd target;  // Empty for Recreate.
  std::vector<MovedVolume> volumes;
  std::optional<int> mebibytes_per_second;
  bool awaits_pod = false;       // A controller's pod used the volumes, and has to come back.
  bool removes_volumes = false;  // It has got as far as LastCopy.
  std::string pod_uid;           // For Recreate: the pod that its gates have let go.
  std::string failure;           // Why it is undone. Empty if it is no longer needed.
  Time retry_at;
  bool operator==(const VolumeMove&) const = default;
};

// Whether one lies in the other. Both are normalised.
bool paths_overlap(std::string_view one, std::string_view other);
// Whoever may create a PersistentVolume chooses its path, and a move writes and deletes there as root.
bool is_safe_volume_path(const std::string& path);

}  // namespace repool
