// What the tests of local volumes share.
#pragma once

#include <algorithm>

#include "tests/faults/simulation/simulation.hpp"

namespace repool::test {

inline Policy moving() { return {.local_volumes = {VolumeRule{}}}; }

inline Policy recreating() {
  return {.gates = {gate_on("db")}, .local_volumes = {{.action = VolumeAction::Recreate}}};
}

inline FakeApp& add_database(Simulation& simulation, int replicas = 1, const Lines& claims = {"data"}) {
  return simulation.world.api().add_app({.name = "db",
                                         .kind = "StatefulSet",
                                         .replicas = replicas,
                                         .start_time = 1s,
                                         .stop_time = 1s,
                                         .first_nodes = Lines(replicas, "old/1"),
                                         .claims = claims});
}

inline void run_until_killed_after(Simulation& simulation, const std::string& verb) {
  simulation.disturb = [&](const PortCall& call, Side side) {
    return call.verb == verb && side == Side::After ? Fault::Kill : Fault::None;
  };
  simulation.oracle.require(simulation.run(20min) == "killed", "the call never came", verb);
  simulation.disturb = nullptr;
  simulation.world.pass(simulation.lease_ttl);
}

// Each claim is bound to one volume that has every write, and no move has left anything behind.
inline void check_volumes(Simulation& simulation) {
  auto& world = simulation.world;
  auto& port = world.api().volume_port;
  const auto require = [&](bool holds, const char* promise) { simulation.oracle.require(holds, promise); };
  require(!port.claims.empty() && port.volumes.size() == port.claims.size(),
          "S40: not one volume for each claim");
  for (const auto& [name, claim] : port.claims) {
    const auto node = port.node_of(name);
    require(world.cloud.machines.contains(node) &&
                port.folders[{node, port.parent + claim.volume}].lines == claim.written,
            "S40: a claim is not bound to all of its data");
  }
  require(port.moves.empty(), "S40: a move's record is left");
  require(std::ranges::none_of(world.cloud.copies.traces,
                               [&](const auto& trace) { return world.cloud.machines.contains(trace.first); }),
          "S40: a move has left a daemon on a host");
  require(std::ranges::all_of(world.api().pods, [](const auto& entry) { return entry.second.ready; }),
          "S37: a pod is down");
}

}  // namespace repool::test
