// What really happened to a cluster's pods, from a watch of its own.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "kube/client/watch.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

class PodHistory {
 public:
  explicit PodHistory(ClusterApi& api);

  // The app's pods that have begun to terminate since, in that order.
  Lines departures(const std::string& app);
  // The fewest of its pods that were Ready and not terminating at any moment since.
  int lowest_ready(const std::string& app);
  // The grace period with which the pod was deleted.
  int grace_seconds(const std::string& pod);

 private:
  struct AppHistory {
    std::set<std::string> ready_uids;
    std::set<std::string> departed_uids;
    Lines departures;
    std::size_t lowest_ready = 0;
  };
  void see(const nlohmann::json& pod);

  std::mutex mutex_;
  bool listed_ = false;
  std::map<std::string, AppHistory> apps_;
  std::map<std::string, int> grace_;
  kube::Watch watch_;
};

}  // namespace repool::test
