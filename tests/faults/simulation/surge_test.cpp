// The random schedules again, with a Deployment that may surge.
#include <algorithm>

#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

class Surging {
 public:
  Surging(int seed, bool keeps_story) : schedule(seed, keeps_story) {
    auto& simulation = schedule.simulation;
    schedule.max_surge = seed % 3 == 0 ? "100%" : "25%";
    simulation.before_change = [this](const PortCall& call) { judge(call); };
    schedule.play();
    if (!simulation.oracle.violations.empty() || !simulation.has_api()) return;
    for (const auto& [name, pod] : simulation.world.api().pods)
      simulation.oracle.require(!pod.surge || pod.terminates_at, "S39: a pod is left outside its ReplicaSet",
                                name);
  }

  Schedule schedule;
  int surges = 0;
  int undone = 0;

 private:
  // Something other than a drain has taken a replica, or leaves its replacement no room.
  static bool is_disturbed(const FakeCluster& api) {
    const auto is_unwell = [](const auto& entry) { return entry.second.readiness != Readiness::Ready; };
    const auto is_stuck = [](const auto& entry) {
      const Pod& pod = entry.second;
      return pod.labels.at("app") == "web" && (pod.unschedulable || !pod.fault.empty());
    };
    return std::ranges::any_of(api.current_nodes(), is_unwell) || std::ranges::any_of(api.pods, is_stuck);
  }

  void judge(const PortCall& call) {
    auto& simulation = schedule.simulation;
    surges += call.verb == "surge" ? 1 : 0;
    undone += call.verb == "undo-surge" ? 1 : 0;
    if (call.verb != "evict" || !simulation.has_api()) return;
    const auto& api = simulation.world.api();
    const auto found = api.pods.find(call.subject);
    if (found == api.pods.end() || found->second.labels.at("app") != "web") return;
    const Pod& pod = found->second;
    if (!pod.ready || pod.terminates_at || api.fails_precondition(pod) || is_disturbed(api)) return;
    const auto& app = api.apps().at("web");
    const int minimum = app.replicas - app.replicas * std::stoi(app.max_unavailable) / 100;
    simulation.oracle.require(api.available("web") > minimum, "S39: a Deployment drops below its minimum",
                              pod.name);
  }
};

}  // namespace

TEST_CASE(
    "S39: random schedules keep every promise while pods surge, and leave none outside its ReplicaSet") {
  int surges = 0;
  int undone = 0;
  const bool were_enough = play_seeds<Surging>([&](const Surging& surging) {
    surges += surging.surges;
    undone += surging.undone;
  });
  if (!were_enough) return;
  std::cout << surges << " surges were begun, and " << undone << " undone\n";
  CHECK(surges > 0);
  CHECK(undone > 0);
}

}  // namespace repool::test
