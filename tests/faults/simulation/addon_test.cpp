// The random schedules again, while add-ons come, change, break and go.
#include <iostream>

#include "model/text.hpp"
#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

// It has dice of its own. When the faults stop, a broken add-on is reverted.
class AddonEdits {
 public:
  AddonEdits(int seed, bool keeps_story)
      : schedule(seed, keeps_story), dice_(static_cast<std::uint64_t>(seed) << 34U) {
    auto& simulation = schedule.simulation;
    simulation.amend = [this](Desired desired) { return amended(std::move(desired)); };
    schedule.play();
    if (!simulation.oracle.violations.empty() || !simulation.has_api()) return;
    auto& installed = simulation.world.api().addon_port.installed;
    for (const auto& addon : addons_) {
      simulation.oracle.require(installed[addon.name] == addon.digest, "S47: an add-on is not the policy's",
                                addon.name);
    }
  }

  Schedule schedule;
  int failures_kept = 0;  // Runs that began on a commit whose add-on had been undone.
  int half_applied = 0;   // Runs that found an add-on unfinished.

 private:
  static bool is_bad(const Addon& addon) { return addon.summary == "broken" || addon.summary == "refused"; }

  Desired amended(Desired desired) {
    auto& simulation = schedule.simulation;
    const auto before = addons_;
    if (!simulation.disturb || dice_.one_in(3)) addons_ = last_good_;
    if (simulation.disturb && dice_.one_in(2)) roll();
    if (std::ranges::none_of(addons_, is_bad)) last_good_ = addons_;
    if (addons_ != before) {
      std::string told = "push: add-ons";
      for (const auto& addon : addons_) told += " " + addon.digest;
      simulation.tell(told);
      simulation.push(desired);
    }
    if (simulation.has_api()) watch(simulation.world.api().addon_port);
    for (auto& cluster : desired.clusters) cluster.addons = addons_;
    return desired;
  }

  void roll() {
    addons_.clear();
    for (const std::string name : {"cni", "csi"}) {
      // Until the cluster is there, its port cannot be told what is bad.
      const auto version = schedule.simulation.has_api()
                               ? dice_.pick<std::string>({"", "1", "1", "2", "broken", "refused"})
                               : "1";
      if (!version.empty()) addons_.emplace_back(fake_addon(name, version)).before_nodes = name == "cni";
    }
  }

  void watch(FakeAddons& port) {
    port.broken = {"cnibroken", "csibroken"};
    port.refused = {"cnirefused", "csirefused"};
    for (const auto& [name, state] : port.seen.states) {
      half_applied += state.unfinished ? 1 : 0;
      failures_kept += state.failure && state.failure->changed_cluster ? 1 : 0;
    }
    port.on_apply = [this, &port](const apply::AddonRequest& request) { judge(port, request.addon); };
  }

  void judge(FakeAddons& port, const Addon& addon) {
    auto& simulation = schedule.simulation;
    const Run& run = simulation.current();
    const auto& state = port.seen.states[addon.name];
    simulation.oracle.require(state.unfinished, "S47: an add-on is applied with no mark", addon.name);
    const bool has_failed =
        state.failure && state.failure->changed_cluster && state.failure->digest == addon.digest;
    const auto [first, is_first] =
        first_tries_.try_emplace({addon.digest, run.commit}, has_failed ? state.failure->commit : "");
    simulation.oracle.require(is_first || !has_failed || state.failure->commit == first->second,
                              "S47: an add-on that was undone is tried again", addon.name);
    const auto& earlier = run.spec()->addons.front();
    simulation.oracle.require(earlier.name == addon.name || port.installed[earlier.name] == earlier.digest,
                              "S47: an add-on passes the one before it", addon.name);
  }

  Dice dice_;
  std::vector<Addon> addons_;
  std::vector<Addon> last_good_;
  // By digest and commit: the commit of the failure that the first try found.
  std::map<std::pair<std::string, int>, std::string> first_tries_;
};

}  // namespace

TEST_CASE(
    "S47: random schedules keep every promise while add-ons change and break, and end with the policy's") {
  int failures_kept = 0;
  int half_applied = 0;
  const bool were_enough = play_seeds<AddonEdits>([&](const AddonEdits& edits) {
    failures_kept += edits.failures_kept;
    half_applied += edits.half_applied;
  });
  if (!were_enough) return;
  std::cout << failures_kept << " runs found an add-on undone, and " << half_applied << " half applied\n";
  CHECK(failures_kept > 0);
  CHECK(half_applied > 0);
}

}  // namespace repool::test
