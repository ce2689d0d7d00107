// Finds the programs of a control plane.
#pragma once

#include <filesystem>

namespace repool::sandbox {

// Absolute paths.
struct Binaries {
  std::filesystem::path etcd;
  std::filesystem::path api_server;
  std::filesystem::path controller_manager;
  std::filesystem::path scheduler;
};

// All from one place, so that versions are not mixed: the folder REPOOL_KUBE_BIN if that is set, else PATH,
// else the folder that scripts/setup-kubernetes fills. Throws, saying how to get them.
Binaries find_binaries();

}  // namespace repool::sandbox
