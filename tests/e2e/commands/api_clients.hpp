// Clients that stay with a cluster while repool changes its control plane.
#pragma once

#include <mutex>
#include <thread>

#include "kube/client/watch.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

// Keeps making ConfigMaps.
class Writer {
 public:
  explicit Writer(ClusterApi& api);

  // Returns once one more write has been acknowledged.
  void await_write();
  // Those that were acknowledged and are not there.
  Lines lost_writes();

 private:
  Lines acknowledged();

  ClusterApi& api_;
  std::mutex mutex_;
  Lines acknowledged_;
  std::jthread thread_;
};

// The versions that Nodes report. In the sandbox a control node's is also its API server's.
class VersionHistory {
 public:
  explicit VersionHistory(ClusterApi& api);

  // As in "a-1 v1.33.4" or "a-1 gone", with the pool's name and the ordinal, for each change since it began.
  Lines changes();

 private:
  void see(const nlohmann::json& node, const std::string& state);

  std::mutex mutex_;
  StringMap states_;
  Lines changes_;
  kube::Watch watch_;
};

}  // namespace repool::test
