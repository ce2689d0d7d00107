// Clusters on the in-memory ports, whose runs share one real Git remote.
#pragma once

#include <deque>
#include <memory>

#include "git/status/status_store.hpp"
#include "tests/support/fakes/world.hpp"

namespace repool::test {

struct FleetMember {
  std::string name;
  World world;
  Lines written;  // The message of each status write that returned, in order.
  apply::Outcome outcome;
  std::string error;  // What its last run threw.
};

class GitFleet {
 public:
  explicit GitFleet(int size);

  // One run for each cluster, all at once. `per_process` of them share a status store and a cache, as the
  // clusters of one `reconcile` do.
  void reconcile(const std::string& commit, const std::vector<Pool>& pools, int per_process);

  // With a cache that nothing has used.
  git::RemoteOptions remote_options() const;
  // The output of git, in the remote.
  std::string git(Lines arguments) const;

  std::deque<FleetMember> members;
  std::stop_source stop;  // As a signal to every process.

 private:
  TempDir folder_;
};

}  // namespace repool::test
