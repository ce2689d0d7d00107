// Which pods may get their replacement before their eviction, and how many a Deployment keeps available.
#pragma once

#include <string>
#include <vector>

#include "model/policy.hpp"
#include "model/workload.hpp"

namespace repool::diff {

// A Deployment's own limits, rounded as its controller does.
struct RollingUpdate {
  int min_available = 0;
  int max_surge = 0;
};

RollingUpdate rolling_update_of(const Controller& deployment);

// Its minAvailable asks for all of its pods. Any other budget allows an eviction once its status is current.
bool has_none_to_spare(const Budget& budget);

// It has a required anti-affinity over more than one node, such as a zone.
bool excludes_beyond_node(const PodNeeds& needs);

// It refers to the workloads and the policy.
class SurgeRules {
 public:
  SurgeRules(const Workloads& workloads, const DrainPolicy& policy);

  struct Subject {
    const Pod& pod;
    const Controller* controller;  // Its top one.
    const std::vector<const Budget*>& budgets;
    const Node* node;
    bool is_gated;
  };
  // Why its replacement cannot start first, as "its strategy is Recreate". Empty if it can.
  std::string obstacle(const Subject& subject) const;

 private:
  static std::string placement_obstacle(const Pod& pod, const Node* node);
  std::string selector_obstacle(const Subject& subject) const;

  const Workloads& workloads_;
  const DrainPolicy& policy_;
  std::vector<const Service*> by_template_hash_;
};

}  // namespace repool::diff
