// The volumes that keep a machine from being deleted.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "apply/ports/cluster.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"
#include "model/policy.hpp"

namespace repool::apply {

// A node's volumes, without those of the pods that stay on it.
std::vector<Volume> volumes_to_move(std::vector<Volume> volumes, const std::vector<Pod>& pods,
                                    bool all_pods_stay);

std::optional<Wait> attachment_wait(const std::string& node, const std::vector<Volume>& volumes);
// For data that would die with the machine, unless the policy accepts that.
std::optional<Wait> local_data_wait(const std::string& node, const std::vector<Volume>& volumes,
                                    const Policy& policy);

// Finds the nodes that local data keeps from being drained, so that the planner can give their turn to
// others. Asking is dear, so it asks only about nodes whose turn has come, and keeps each answer for a while.
class LocalDataSurvey {
 public:
  // Adds such nodes to the observation. Returns whether it added any, so that `plan` is out of date.
  bool extend(Cluster& api, const ClusterPlan& plan, const Policy& policy, ClusterObservation& observation);

 private:
  struct Answer {
    std::optional<Wait> wait;
    Time expires;
  };
  std::map<std::string, Answer> answers_;
};

}  // namespace repool::apply
