// What a child process is to be given. For this folder's own use.
#pragma once

#include <spawn.h>

#include <filesystem>
#include <vector>

#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool {

// Our copies of its descriptors close with this object.
class SpawnSetup {
 public:
  SpawnSetup();
  ~SpawnSetup();
  SpawnSetup(const SpawnSetup&) = delete;
  SpawnSetup& operator=(const SpawnSetup&) = delete;

  // Returns our end, which never blocks.
  Descriptor give_pipe(int target);
  void give_file(const std::filesystem::path& file, int flags, int target);

  pid_t start(const std::filesystem::path& program, const Command& command);

 private:
  void give(const Descriptor& descriptor, int target);

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<Descriptor> given_;
};

}  // namespace repool
