// The port that makes machines into nodes. Calls may come from several threads, and throw on failure.
#pragma once

#include <memory>
#include <string>

#include "apply/ports/cluster.hpp"
#include "model/machine.hpp"
#include "model/version.hpp"

namespace repool::apply {

class Hosts {
 public:
  virtual ~Hosts() = default;

  // The cluster's API, or null if no control plane was ever started on the machines that it has now.
  // It is cheap to call again, and gives the same object for as long as the control plane is the same.
  virtual std::shared_ptr<Cluster> connect(const std::string& cluster) = 0;
  // Starts a new cluster's control plane on this machine, and returns once its API answers. Safe to repeat.
  virtual void initialise(const Machine& machine, const Version& version) = 0;
  // Has the machine register its Node, which carries `metadata` from its first moment. Returns once the Node
  // exists, Ready or not. Safe to repeat; a Node that was deleted is registered again.
  virtual void join(const Machine& machine, const Version& version, const NodeMetadata& metadata) = 0;
};

}  // namespace repool::apply
