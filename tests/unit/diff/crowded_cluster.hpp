// A cluster whose pods have to find other nodes.
#pragma once

#include <string>

#include "diff/scheduling/placement.hpp"
#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {

// a, b and c have 4 CPUs, 8 GiB and places for 110 pods.
struct CrowdedCluster : CheckedCluster {
  CrowdedCluster();

  // A StatefulSet with one pod on each of these nodes.
  void app(const std::string& name, const Lines& on, const PodNeeds& needs = {});
  void label(const std::string& key, const StringMap& value_by_node);
  // As "blocker Name: message", a line each.
  std::string findings() const;
  std::vector<Risk> placement() const;
};

std::string placement_text(const std::vector<Risk>& risks);
PodNeeds asking_cpu(std::int64_t milli_cpu);
PodNeeds selecting(const std::string& key, const std::string& value);
PodTerm pods_of_app(const std::string& app, const std::string& topology_key = keys::hostname);

}  // namespace repool::test
