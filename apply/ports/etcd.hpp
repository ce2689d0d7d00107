// The port to one cluster's etcd. Calls may come from several threads, and throw on failure.
#pragma once

#include "model/etcd.hpp"

namespace repool::apply {

class Etcd {
 public:
  virtual ~Etcd() = default;

  // Measured now, by name. The list is that of a member which has a quorum; without one it throws
  // Unavailable.
  virtual std::vector<EtcdMember> members() = 0;
  // Returns once that member leads.
  virtual void move_leader(const EtcdMember& to) = 0;
  // By its ID, through another member. Succeeds if it is gone. Throws Unavailable while etcd itself refuses.
  virtual void remove_member(const EtcdMember& member) = 0;
};

}  // namespace repool::apply
