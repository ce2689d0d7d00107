// Workloads that fail, or that must not be evicted for a while.
#include <algorithm>

#include "tests/faults/simulation/schedule.hpp"

namespace repool::test {

// Those that start there from now on.
bool Schedule::fail_pods() {
  const auto node = pick_writable_node();
  if (node.empty() || world_.api().apps().empty() || ends_in_revert_ ||
      happened.contains("pods fail on a pool"))
    return false;
  const auto app = dice_.pick<std::string>({"db", "web"});
  world_.api().fail_on(app, world_.api().node(node).metadata.labels.at(keys::pool));
  undoings_.emplace_back([this, app] {
    if (simulation.has_api() && world_.api().apps().contains(app)) world_.api().fail_on(app, "");
  });
  storm_lasts_ = std::max<Duration>(storm_lasts_, 90s);
  return true;
}

bool Schedule::start_job() {
  const auto node = pick_writable_node();
  if (node.empty() || world_.api().pods.contains("job")) return false;
  world_.api().add_job("job", node, 5s + dice_.up_to(90s));
  return true;
}

bool Schedule::refuse_admission() {
  if (!simulation.has_api() || world_.api().apps().empty() || happened.contains("admission refuses new pods"))
    return false;
  const auto app = detail_ = dice_.pick<std::string>({"db", "web"});
  world_.api().admission_refusals[app] = "violates PodSecurity";
  simulation.oracle.refused_since = world_.now();
  undoings_.emplace_back([this] {
    if (simulation.has_api()) world_.api().admission_refusals.clear();
  });
  return true;
}

bool Schedule::break_lowest_replica() {
  if (!simulation.has_api() || !world_.api().pods.contains("db-0")) return false;
  auto& api = world_.api();
  const auto& app = api.apps().at("db");
  if (!app.ordered || app.replicas < 2 || api.available("db") < app.replicas) return false;
  simulation.oracle.count_recovered_replicas();
  api.set_ready("db-0", false);
  undo_later("db-0 recovers", [uid = api.pods.at("db-0").uid](FakeCluster& cluster) {
    const auto pod = cluster.pods.find("db-0");
    if (pod == cluster.pods.end() || pod->second.uid != uid || !cluster.has_node(pod->second.node) ||
        cluster.node(pod->second.node).readiness != Readiness::Ready)
      return;
    cluster.set_ready("db-0", true);
    cluster.settle();
  });
  return true;
}

}  // namespace repool::test
