#include "tests/support/fakes/fake_etcd.hpp"

#include <algorithm>

#include "model/error.hpp"

namespace repool::test {
namespace {

bool is_named(const EtcdMember& member, const std::string& node) {
  return member.name == node || alias(member.name) == node;
}

}  // namespace

std::vector<EtcdMember> FakeEtcd::members() {
  return timeline_.call("members", [&] {
    if (!has_quorum()) throw Unavailable("etcd has no quorum");
    return members_;
  });
}

void FakeEtcd::move_leader(const EtcdMember& to) {
  timeline_.call("move-leader", to.name, [&] {
    if (find(to.name) == nullptr || !find(to.name)->healthy) throw Error(to.name + " cannot lead");
    timeline_.effects.push_back("move-leader " + alias(to.name));
    for (auto& member : members_) member.leader = member.id == to.id;
  });
}

void FakeEtcd::remove_member(const EtcdMember& member) {
  timeline_.call("remove-member", member.name, [&] {
    const auto own = std::ranges::find(members_, member.id, &EtcdMember::id);
    if (own == members_.end()) return;
    if (!has_quorum()) throw Unavailable("etcd has no quorum");
    const auto who = alias(own->name);
    if (own->leader) timeline_.violations.push_back("removed the leader " + who);
    if (serving.contains(own->name))
      timeline_.violations.push_back("removed " + who + " under its API server");
    timeline_.effects.push_back("remove-member " + who);
    forget(std::string(own->name));
    if (!has_quorum()) timeline_.violations.push_back("lost the quorum by removing " + who);
  });
}

void FakeEtcd::add(const std::string& name, bool learner) {
  members_.push_back({++serial_, name, "https://" + name + ":2380", learner, false, !learner});
  std::ranges::sort(members_, {}, &EtcdMember::name);
  elect();
}

void FakeEtcd::forget(const std::string& node) {
  if (const auto* member = find(node)) serving.erase(member->name);
  std::erase_if(members_, [&](const EtcdMember& member) { return is_named(member, node); });
  elect();
}

void FakeEtcd::set_healthy(const std::string& node, bool healthy) {
  for (auto& member : members_) {
    if (is_named(member, node)) member.healthy = healthy && !member.learner;
  }
  elect();
}

void FakeEtcd::elect() {
  for (auto& member : members_) member.leader = member.leader && member.healthy;
  const auto candidate = std::ranges::find_if(members_, &EtcdMember::healthy);
  if (candidate != members_.end() && std::ranges::none_of(members_, &EtcdMember::leader))
    candidate->leader = true;
}

const EtcdMember* FakeEtcd::find(const std::string& node) const {
  const auto member =
      std::ranges::find_if(members_, [&](const EtcdMember& own) { return is_named(own, node); });
  return member == members_.end() ? nullptr : &*member;
}

bool FakeEtcd::has_quorum() const {
  return std::ranges::count_if(members_, &EtcdMember::healthy) * 2 >
         std::ranges::count(members_, false, &EtcdMember::learner);
}

bool FakeEtcd::is_whole() const { return std::ranges::all_of(members_, &EtcdMember::healthy); }

Lines FakeEtcd::aliases() const {
  Lines names;
  for (const auto& member : members_) names.push_back(alias(member.name));
  std::ranges::sort(names);
  return names;
}

}  // namespace repool::test
