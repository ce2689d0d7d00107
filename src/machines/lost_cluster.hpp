// The hosts of a cluster that is being restored.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hosts/kubeadm/archive.hpp"
#include "machines/real_cluster.hpp"

namespace repool::hosts {

// The calls go by the context and the list of machines that the adapters have last had.
class LostCluster {
 public:
  explicit LostCluster(Options options);

  const Adapters& adapters() const { return adapters_; }

  // The node on which a restore has begun. Empty if there is none.
  std::string begun_on() const;
  // Why the archive may not be restored on the node `target`. It asks the hosts, and changes nothing.
  std::vector<std::string> refusals(const std::string& target, const Archive& archive,
                                    const std::string& taken_on) const;
  // Starts the control plane from the archive. The context must no longer have the lost control nodes, which
  // then leave the mesh. `recheck` comes before the first change to another host.
  void restore(const Machine& machine, const Version& version, const Archive& archive,
               const Recheck& recheck);

 private:
  std::shared_ptr<HostSet> host_set_;
  std::shared_ptr<ApiTunnel> access_;
  Adapters adapters_;
};

}  // namespace repool::hosts
