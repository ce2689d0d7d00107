// The ports for local volumes in memory, with the claims, the provisioner and the disks behind them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "apply/ports/volumes.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

class FakeCloud;
class FakeCluster;

// A volume's folder on one node. A pod writes a line when it starts, and another when it ends.
struct FakeFolder {
  Lines lines;
  std::string claim;
  bool is_needed = false;  // A pod has run on it, and none has been Ready elsewhere since.
};

class FakeVolumes : public apply::Volumes {
 public:
  FakeVolumes(Timeline& timeline, FakeCluster& cluster) : timeline_(timeline), cluster_(cluster) {}

  std::vector<VolumeMove> read_moves() override;
  std::optional<VolumeMove> write_move(const VolumeMove& move) override;
  bool delete_move(const VolumeMove& move) override;
  apply::VolumeObject read_volume(const MovedVolume& volume) override;
  void remove_volume(const MovedVolume& volume) override;
  void restore_volume(const MovedVolume& volume) override;
  void create_copy(const MovedVolume& volume, const std::string& move, const Node& node) override;
  void touch_claim(const MovedVolume& volume) override;
  void delete_claim(const MovedVolume& volume) override;
  void bind_pod(const Pod& pod, const std::string& node) override;

  // For the scheduler and the kubelets. A claim that has no volume gets one where its first pod starts.
  bool admits(const Pod& pod, const std::string& node) const;
  void on_start(const Pod& pod);
  void on_ready(const Pod& pod);
  void on_end(const Pod& pod);
  void provision(const std::string& claim, const std::string& node);
  // With the records of moves.
  std::vector<PersistentVolume> persistent_volumes() const;
  // The node of a bound claim's volume; else empty.
  std::string node_of(const std::string& claim) const;
  bool has_needed_files(const std::string& node) const;

  struct Volume {
    std::string uid;
    std::string claim;
    std::string node;
    std::string moved_by;
  };
  struct Claim {
    std::string volume;
    bool is_bound = true;
    Lines written;
  };
  std::map<std::string, Volume> volumes;
  std::map<std::string, Claim> claims;  // By "namespace/name".
  std::map<std::string, VolumeMove> moves;
  std::map<std::pair<std::string, std::string>, FakeFolder> folders;  // By node and path.
  std::string parent = "/opt/volumes/";
  Lines broken_promises;

 private:
  void create(const MovedVolume& volume, const std::string& node, const std::string& move);
  void bind(const std::string& name);
  FakeFolder& folder_of(const std::string& claim, const std::string& node);

  Timeline& timeline_;
  FakeCluster& cluster_;
  int serial_ = 0;
};

class FakeCopier : public apply::VolumeCopier {
 public:
  FakeCopier(Timeline& timeline, FakeCloud& cloud) : timeline_(timeline), cloud_(cloud) {}

  apply::CopyProgress copy(const VolumeMove& move, const Machine& source, const Machine& target,
                           apply::CopyKind kind) override;
  void seal(const VolumeMove& move, const Machine& target) override;
  void release(const VolumeMove& move, const Machine& machine, apply::MovedFiles files) override;

  Duration first_copy_time = 3s;
  std::set<std::string> full_disks;                      // Aliases.
  std::set<std::string> filling_disks;                   // Likewise. They are full by the last copy.
  std::set<std::pair<std::string, std::string>> traces;  // Node and move: a daemon, or a copy's state.

 private:
  struct Job {
    Time caught_up_at;
    bool is_verified = false;
    bool is_sealed = false;
  };
  FakeVolumes& disks_of(const Machine& machine);

  Timeline& timeline_;
  FakeCloud& cloud_;
  std::map<std::pair<std::string, std::string>, Job> jobs_;  // By target and move.
};

}  // namespace repool::test
