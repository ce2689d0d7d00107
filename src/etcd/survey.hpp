// Asks every peer, and works out from the answers who the members are and how they do.
#pragma once

#include <memory>
#include <optional>

#include "etcd/gateway.hpp"

namespace repool::etcd {

struct Answer {
  Peer peer;
  std::shared_ptr<Gateway> gateway;  // Null if the peer cannot be reached.
  std::optional<MemberStatus> status;
  bool has_quorum = false;
  std::vector<EtcdMember> listed;  // Current only if it has a quorum.
  std::string problem;             // Why it has none.
};

// Fills in the answers from their gateways, all at once. It waits out an election, for as long as one read
// may take.
void ask_peers(std::vector<Answer>& answers);

struct Survey {
  std::vector<EtcdMember> members;  // By name.
  // The voters that have a quorum, the leader first.
  std::vector<std::pair<std::uint64_t, std::shared_ptr<Gateway>>> voters;
};

// Throws Unavailable, with each peer's problem, unless a member has a quorum.
Survey judge(const std::vector<Answer>& answers);

}  // namespace repool::etcd
