// The ports that move local volumes. Calls may come from several threads, throw on failure, and are safe to
// repeat.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/machine.hpp"
#include "model/volume_move.hpp"
#include "model/workload.hpp"

namespace repool::apply {

// A PersistentVolume and its claim, as the server has them now.
struct VolumeObject {
  std::string uid;  // Empty if there is no such volume.
  std::string object;
  std::string moved_by;      // The name of the move that created it on a target.
  bool is_removing = false;  // `remove_volume` has begun.
  bool is_bound = false;
  // Of the claim that it was bound to, and not of a later claim of that name.
  bool claim_exists = false;
  bool claim_is_bound = false;
};

// The objects, in one cluster's API.
class Volumes {
 public:
  virtual ~Volumes() = default;

  // By name. A move that cannot be read throws; it is never left out.
  virtual std::vector<VolumeMove> read_moves() = 0;
  // Creates it if it has no resource version, and else replaces that version. Returns nothing, and changes
  // nothing, if another was first.
  virtual std::optional<VolumeMove> write_move(const VolumeMove& move) = 0;
  // True once it is gone. False, with nothing changed, if it is at another resource version.
  virtual bool delete_move(const VolumeMove& move) = 0;

  virtual VolumeObject read_volume(const MovedVolume& volume) = 0;
  // Deletes the PersistentVolume of this UID, though it is bound, and has nobody delete its files. The claim
  // stays. No pod can start with that claim until a volume of the same name is back.
  virtual void remove_volume(const MovedVolume& volume) = 0;
  // Each creates it, bound to the same claim, unless its name is taken: as it was, or for another node.
  virtual void restore_volume(const MovedVolume& volume) = 0;
  virtual void create_copy(const MovedVolume& volume, const std::string& move, const Node& node) = 0;
  // Has Kubernetes notice now, and not within 15 s, that the claim's volume is back.
  virtual void touch_claim(const MovedVolume& volume) = 0;
  // Deletes the claim that it was bound to, and retains the volume.
  virtual void delete_claim(const MovedVolume& volume) = 0;
  // Puts a Pending pod on the node, past its cordon. It does nothing if the pod is gone or has a node.
  virtual void bind_pod(const Pod& pod, const std::string& node) = 0;
};

struct CopyProgress {
  enum class State { Running, Done, Failed };
  State state = State::Running;
  std::string detail;  // The cause of a failure; else the size, once that is known, as "2.1GiB".
};

enum class CopyKind {
  BesidePods,  // Done once little is left to copy. It keeps catching up after that.
  Last,        // Done once the copy is verified, and on the disk.
};

enum class MovedFiles {
  Keep,
  Delete,
  DeleteCopy,  // Only if this move has made them.
  Rename,      // So that the volume can come back to its path.
};

// The files, on the hosts.
class VolumeCopier {
 public:
  virtual ~VolumeCopier() = default;

  // Starts the copy unless it runs, and returns within seconds. It fails, with nothing written, if the target
  // lacks the space or has other files at a volume's path.
  virtual CopyProgress copy(const VolumeMove& move, const Machine& source, const Machine& target,
                            CopyKind kind) = 0;
  // After this, no call to `copy` writes to the target's files.
  virtual void seal(const VolumeMove& move, const Machine& target) = 0;
  // Ends all that the move has on this host.
  virtual void release(const VolumeMove& move, const Machine& machine, MovedFiles files) = 0;
};

}  // namespace repool::apply
