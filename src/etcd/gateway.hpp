// Calls to one etcd member, as JSON. May be used from several threads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "etcd/client.hpp"
#include "model/error.hpp"

namespace repool::etcd {

// What a member says of itself, without asking the others.
struct MemberStatus {
  std::uint64_t cluster_id = 0;
  std::uint64_t id = 0;
  std::uint64_t leader = 0;  // 0: it knows of none.
  std::uint64_t term = 0;
  bool learner = false;
  bool troubled = false;  // It has no leader, or an alarm is raised, which stops writes on every member.
};

// The call met an election, which is over in a second or two if there is a quorum.
class LeaderElection : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

// What may pass, etcd's own "not now" included, is thrown as Unavailable, and the rest as Error.
class Gateway {
 public:
  // For the calls that only read.
  static constexpr Duration short_limit = 3s;

  explicit Gateway(Endpoint endpoint, std::stop_token stop = {});

  const Endpoint& endpoint() const { return endpoint_; }

  MemberStatus status();
  // A linearizable read. It returns only if a quorum follows this member's leader, and the member has applied
  // all that was committed before, changes of membership included.
  void prove_quorum(Duration limit = short_limit);
  // As far as this member knows. It leaves `leader` and `healthy` unset.
  std::vector<EtcdMember> list_members();

  void add_learner(const std::string& peer_url);
  // Succeeds if it votes already.
  void promote(std::uint64_t id);
  // Succeeds if it is gone.
  void remove(std::uint64_t id);
  // Only the leader takes this.
  void hand_leadership_to(std::uint64_t id);

  // Hands over each message of a streamed answer.
  void stream(const std::string& path, const std::function<void(const nlohmann::json&)>& on_result);

 private:
  http::Request request_for(const std::string& path, const nlohmann::json& body, Duration limit) const;
  // A refusal whose message ends with `harmless` counts as an empty answer.
  nlohmann::json call(const std::string& path, const nlohmann::json& body, Duration limit,
                      std::string_view harmless = {});

  Endpoint endpoint_;
  std::stop_token stop_;
  http::Client client_;
};

// A text field of an answer. One that is missing or of another type reads as empty.
std::string text_field(const nlohmann::json& object, const char* name);

}  // namespace repool::etcd
