// Whether nodes have failed together, which is likelier a fault of the network or the provider than of each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"

namespace repool::diff {

class FailureDomains {
 public:
  // A node that has joined, and has a machine.
  struct Entry {
    const MachineIdentity* identity = nullptr;
    const StringMap* labels = nullptr;  // Null if they are not known.
    bool down = false;  // Not only if it is dead: the victims of one fault reach `deadAfter` moments apart.
  };

  FailureDomains() = default;
  explicit FailureDomains(const std::vector<Entry>& nodes);

  // "4 of 10 nodes are down", if that is more than one and more than a third. Else empty.
  const std::string& of_cluster() const { return of_cluster_; }
  // That; or "2 of the 3 nodes of pool db are down", if most of the node's pool, zone, region or provider
  // are.
  std::string around(const std::string& node) const;

 private:
  std::string of_cluster_;
  StringMap by_node_;
};

}  // namespace repool::diff
