// A fresh check of the data on a machine, through the API and on its disks. The plan's own may be seconds
// old.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "apply/nodes/actions.hpp"
#include "apply/ports/cluster.hpp"
#include "apply/ports/hosts.hpp"
#include "model/policy.hpp"

namespace repool::apply {

// Why the machine of this removal may not go. It changes nothing, and throws if it cannot look.
// `pods` were just read from the server, and count beside those of the view. With `spares_moves`, the
// volumes that the policy moves or recreates do not count.
std::optional<Wait> check_local_data(Cluster& api, HostInspector& hosts, const std::vector<Node>& nodes,
                                     const NodeAction& action, const Policy& policy,
                                     const std::vector<Pod>& pods, bool spares_moves = false);

// Makes the check before a node is drained, so that the planner can give its turn to others. It is dear, so
// it is made only for nodes whose turn has come, and each answer is kept for a while.
class LocalDataSurvey {
 public:
  // Adds such nodes to the observation. Returns whether it added any, so that `plan` is out of date.
  bool extend(Cluster& api, HostInspector& hosts, const ClusterPlan& plan, const Policy& policy,
              ClusterObservation& observation);

 private:
  struct Answer {
    std::optional<Wait> wait;
    Time expires;
  };
  std::map<std::string, Answer> answers_;
};

}  // namespace repool::apply
