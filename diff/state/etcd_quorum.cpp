#include "diff/state/etcd_quorum.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::diff {
namespace {

struct OtherMembers {
  int voters = 0;
  int healthy = 0;
  std::vector<std::string> unhealthy;
};

OtherMembers members_but(const Membership& members, const std::string& node) {
  OtherMembers others;
  for (const auto& member : members) {
    if (member.name == node) continue;
    if (!member.learner) ++others.voters;
    if (member.healthy && !member.learner) {
      ++others.healthy;
    } else {
      others.unhealthy.push_back(member.name.empty() ? member.peer_url : member.name);
    }
  }
  return others;
}

Wait no_quorum(const std::string& node, std::string_view verb, const OtherMembers& others) {
  const auto cause = others.unhealthy.empty() ? "etcd has too few other members"
                                              : "etcd is unhealthy on " + list_some(others.unhealthy);
  return {node, wait_reasons::control_plane, fmt::format("control node {} {}, since {}", node, verb, cause)};
}

}  // namespace

const EtcdMember* member_of(const Membership& members, const std::string& node) {
  const auto member = std::ranges::find(members, node, &EtcdMember::name);
  return member == members.end() ? nullptr : &*member;
}

std::optional<Wait> removal_quorum(const Membership& members, const std::string& node) {
  const auto* own = member_of(members, node);
  const auto others = members_but(members, node);
  if (own == nullptr || own->learner || others.healthy * 2 > others.voters) return std::nullopt;
  return no_quorum(node, "stays", others);
}

std::optional<Wait> outage_quorum(const Membership& members, const std::string& node,
                                  bool downtime_accepted) {
  const auto others = members_but(members, node);
  if (others.healthy * 2 > others.voters + 1) return std::nullopt;
  if (downtime_accepted && others.voters <= 1 && others.unhealthy.empty()) return std::nullopt;
  return no_quorum(node, "is not disrupted", others);
}

std::optional<Wait> admission_quorum(const Membership& members, const std::string& node) {
  const auto others = members_but(members, node);
  if (!others.unhealthy.empty()) return no_quorum(node, "cannot join", others);
  return removal_quorum(members, node);
}

}  // namespace repool::diff
