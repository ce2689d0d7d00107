// The random schedules again, on cloud servers whose firewalls drift, and whose policy may lock repool out.
#include <algorithm>
#include <iostream>
#include <utility>

#include "model/text.hpp"
#include "tests/faults/simulation/seeds.hpp"

namespace repool::test {
namespace {

constexpr const char* elsewhere = "192.0.2.0/24";

// It has dice of its own. When the faults stop, a commit that has locked repool out is reverted.
class FirewallEdits {
 public:
  FirewallEdits(int seed, bool keeps_story)
      : schedule(seed, keeps_story), dice_(static_cast<std::uint64_t>(seed) << 33U) {
    auto& simulation = schedule.simulation;
    simulation.real_servers = true;
    simulation.world.cloud.silent_for = 1s;
    simulation.amend = [this](Desired desired) { return amended(std::move(desired)); };
    schedule.play();
    if (!simulation.oracle.violations.empty() || simulation.newest().clusters.empty()) return;
    for (const auto& [key, firewall] : simulation.world.cloud.firewalls) {
      const auto is_in_use = [&, role = key.second](const Pool& pool) {
        return pool.role == role && !is_static(pool);
      };
      const bool follows = firewall.sources == sources_for(firewall.role, sources_) && firewall.drift.empty();
      simulation.oracle.require(
          follows || std::ranges::none_of(simulation.newest().clusters[0].pools, is_in_use),
          "S46: a firewall is not the policy's", firewall.name);
    }
  }

  Schedule schedule;
  int lockouts = 0;  // Runs that began behind a firewall that keeps repool out.

 private:
  static bool locks_out(const FirewallSources& sources) { return sources.ssh == Lines{elsewhere}; }

  Desired amended(Desired desired) {
    auto& simulation = schedule.simulation;
    for (auto& [key, firewall] : simulation.world.cloud.firewalls) {
      if (simulation.disturb && firewall.sources.any() && dice_.one_in(6))
        firewall.drift = "its rules were edited";
      if (!locks_out(firewall.sources)) continue;
      lockouts += key.second == Role::Control ? 1 : 0;
      // A cluster that has left the manifest has no policy, so a person opens the port.
      if (desired.clusters.empty() && !simulation.disturb) firewall.sources = {};
    }
    auto next = locks_out(sources_) ? last_good_ : sources_;
    if (simulation.disturb && dice_.one_in(2)) {
      next = dice_.pick<FirewallSources>(
          {{}, {{FakeCloud::runner_range}, {elsewhere}}, {.api = {elsewhere}}, {.ssh = {elsewhere}}});
    }
    if (!locks_out(next)) last_good_ = next;
    if (next != std::exchange(sources_, next)) {
      simulation.tell("push: sshSources " + join(next.ssh, " ") + ", apiSources " + join(next.api, " "));
      simulation.push(desired);
    }
    for (auto& cluster : desired.clusters) cluster.policy.firewall = sources_;
    return desired;
  }

  Dice dice_;
  FirewallSources sources_;
  FirewallSources last_good_;
};

}  // namespace

TEST_CASE("S46: random schedules keep every promise while firewalls change, and recover from a lockout") {
  int lockouts = 0;
  const bool were_enough =
      play_seeds<FirewallEdits>([&](const FirewallEdits& edits) { lockouts += edits.lockouts; });
  if (!were_enough) return;
  std::cout << lockouts << " runs began locked out of the control nodes\n";
  CHECK(lockouts > 0);
}

}  // namespace repool::test
