// The `helm` on PATH, set up for one release in one cluster.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/addons/attempt.hpp"
#include "support/loopback_forward.hpp"
#include "support/memory_file.hpp"
#include "support/process/process.hpp"
#include "support/work_folder.hpp"

namespace repool::kube {

class HelmProgram {
 public:
  HelmProgram(const AddonAttempt& attempt, const Connection& connection);

  // Where it runs.
  const WorkFolder& folder() const { return folder_; }
  // Returns Helm's error on one line, or nothing if it succeeds.
  std::string run(std::vector<std::string> arguments) const;
  // The objects of that revision, as YAML. Throws on failure.
  std::string manifest(int revision) const;

 private:
  Command command(std::vector<std::string> arguments) const;

  const AddonAttempt& attempt_;
  bool is_helm_3_;
  WorkFolder folder_{"helm"};
  std::optional<LoopbackForward> forward_;
  std::optional<MemoryFile> kubeconfig_;
};

}  // namespace repool::kube
