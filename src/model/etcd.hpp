// The members of a cluster's etcd, as they were measured.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace repool {

struct EtcdMember {
  std::uint64_t id = 0;
  // Its node's. One that has not started has none of its own, and gets that of the machine at its peer URL.
  std::string name;
  std::string peer_url;
  bool learner = false;
  bool leader = false;
  bool healthy = false;  // A started voter that follows the leader and has no alarm.
  bool operator==(const EtcdMember&) const = default;
};

struct EtcdView {
  std::vector<EtcdMember> members;  // By name.
  std::string problem;              // Why there are none: no member that has a quorum answered.
};

}  // namespace repool
