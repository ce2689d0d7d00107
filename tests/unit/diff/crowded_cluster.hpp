// A cluster whose pods have to find other nodes.
#pragma once

#include <string>

#include "diff/scheduling/placement.hpp"
#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {

// As "blocker NowhereToGo: StatefulSet shop/web", a line each.
std::string findings_in(const std::vector<Risk>& risks);
// The messages of those that are NowhereToGo, which alone tell its causes apart.
std::string obstacle_in(const std::vector<Risk>& risks);

// An obstacle that only some orders of the evictions meet.
inline const Naming by_bad_luck{"probably"};

// a, b and c have 4 CPUs, 8 GiB and places for 110 pods.
struct CrowdedCluster : CheckedCluster {
  CrowdedCluster();

  // A StatefulSet with one pod on each of these nodes.
  void app(const std::string& name, const Lines& on, const PodNeeds& needs = {});
  void label(const std::string& key, const StringMap& value_by_node);
  std::string findings() const { return findings_in(placement()); }
  std::string obstacle() const { return obstacle_in(placement()); }
  std::vector<Risk> placement() const;
};

PodNeeds asking_cpu(std::int64_t milli_cpu);
PodNeeds selecting(const std::string& key, const std::string& value);
PodTerm pods_of_app(const std::string& app, const std::string& topology_key = keys::hostname);

}  // namespace repool::test
