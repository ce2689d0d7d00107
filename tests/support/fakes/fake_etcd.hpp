// The Etcd port in memory. It notes a broken promise where the real one would lose its quorum.
#pragma once

#include <set>

#include "apply/ports/etcd.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

class FakeEtcd : public apply::Etcd {
 public:
  explicit FakeEtcd(Timeline& timeline) : timeline_(timeline) {}

  std::vector<EtcdMember> members() override;
  void move_leader(const EtcdMember& to) override;
  void remove_member(const EtcdMember& member) override;

  // What kubeadm, machines and operators do. A member is named by its node's name or alias.
  void add(const std::string& name, bool learner = false);
  void forget(const std::string& node);
  void set_healthy(const std::string& node, bool healthy);
  const EtcdMember* find(const std::string& node) const;
  bool has_quorum() const;
  bool is_whole() const;
  std::size_t size() const { return members_.size(); }
  Lines aliases() const;
  const std::vector<EtcdMember>& membership() const { return members_; }

  std::set<std::string> serving;  // The nodes whose API servers run and get requests.

 private:
  void elect();

  Timeline& timeline_;
  std::vector<EtcdMember> members_;
  std::uint64_t serial_ = 0;
};

}  // namespace repool::test
