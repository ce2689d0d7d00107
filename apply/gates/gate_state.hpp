// What a pod's gate state through a gate needs next. It changes nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/gate.hpp"

namespace repool::apply {

enum class Need {
  Drain,     // Its pod is still to go, and the drain of its node takes it on.
  Withdraw,  // That drain is reverted, paused or locked.
  Finish,
  Settled,
  Close,
  Time,  // Its pod has to end, or its replacement to come up.
};

struct NextMove {
  Need need = Need::Time;
  GateStage stage = GateStage::Start;  // As people are shown it.
  Pod subject;                         // Whom a call goes to.
  const GateCall* call = nullptr;
  std::string awaited;  // For Time: "pod db/pg-0 is Ready".
  bool subject_is_down = false;
};

struct GateStateView {
  const std::vector<Gate>& gates;
  const std::vector<Node>& nodes;
  const std::set<std::string>& paused;  // Nodes that keep the marks of a drain, though none is going on.
  const Workloads& workloads;
};

// Null if there is none of this name.
const Gate* find_gate(const std::vector<Gate>& gates, const std::string& name);

// Its `call` points into the gate state or the gates.
NextMove next_move(const GateState& gate_state, const GateStateView& view);

// Whether the pod belongs to the workload that the gate state is about.
bool is_peer(const Pod& pod, const GateState& gate_state);
// With the pods that are there now as its `peers`.
GateState with_peers(GateState gate_state, const Gate& gate, const Workloads& workloads);

GateState new_gate_state(const Gate& gate, const Pod& pod, const Workloads& workloads, bool manual);

}  // namespace repool::apply
