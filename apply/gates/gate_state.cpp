#include "apply/gates/gate_state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/state/node_markers.hpp"

namespace repool::apply {
namespace {

// By its owner too, since a `start` may change the labels by which the gate knows it.
bool is_kin(const Pod& pod, const GateState& gate_state, const Gate* gate) {
  const bool same_owner = gate_state.owner && pod.owner && pod.owner->uid == gate_state.owner->uid;
  return pod.ns == gate_state.ns && (same_owner || (gate != nullptr && covers(*gate, pod)));
}

const GateCall* call_or_null(const std::optional<GateCall>& call) { return call ? &*call : nullptr; }

const GateCall* finish_of(const GateState& gate_state, const Gate* gate) {
  return call_or_null(gate == nullptr ? gate_state.finish : gate->finish);
}

// For a gate that has left the policy: the one that guards its workload now, as after a change of name.
const Gate* heir_of(const GateState& gate_state, const GateStateView& view) {
  const auto heir = std::ranges::find_if(view.gates, [&](const Gate& gate) {
    return std::ranges::any_of(view.workloads.pods,
                               [&](const Pod& pod) { return is_peer(pod, gate_state) && covers(gate, pod); });
  });
  return heir == view.gates.end() ? nullptr : &*heir;
}

bool is_being_drained(const GateState& gate_state, const GateStateView& view) {
  const auto node = std::ranges::find(view.nodes, gate_state.node, &Node::name);
  return node != view.nodes.end() && node->unschedulable && !is_locked(*node) &&
         (gate_state.manual || (diff::drain_started(*node) && !view.paused.contains(node->name)));
}

const Pod* replacement_of(const GateState& gate_state, const Gate* gate, const Workloads& workloads) {
  const bool keeps_name = gate_state.owner && gate_state.owner->kind == "StatefulSet";
  const Pod* found = nullptr;
  for (const auto& pod : workloads.pods) {
    if (pod.ns != gate_state.ns || pod.terminates_at || pod.phase == PodPhase::Finished) continue;
    if (pod.name == gate_state.pod) return &pod;
    if (keeps_name || !is_kin(pod, gate_state, gate) || std::ranges::binary_search(gate_state.peers, pod.uid))
      continue;
    // Of several new pods, one that is behind may be the one.
    if (found == nullptr || (found->ready && !pod.ready)) found = &pod;
  }
  return found;
}

bool goes_to_pod(const GateCall* call) {
  if (call == nullptr) return false;
  const auto* http = std::get_if<HttpCall>(&call->what);
  return std::holds_alternative<ExecCall>(call->what) || (http != nullptr && http->url.empty());
}

// An operator's pod may have no successor, as when there is one for each node.
bool is_always_replaced(const GateState& gate_state) {
  const auto kind = gate_state.owner ? gate_state.owner->kind : "";
  return kind == "StatefulSet" || kind == "ReplicaSet" || kind == "ReplicationController";
}

NextMove before_eviction(const GateState& gate_state, const Gate* gate, const GateStateView& view,
                         const Pod& pod) {
  NextMove move{.need = Need::Withdraw, .stage = gate_state.stage, .subject = pod};
  if (gate_state.stage == GateStage::Finish) {
    move.call = finish_of(gate_state, gate);
    move.need = move.call == nullptr ? Need::Close : Need::Finish;
  } else if (gate_state.stage == GateStage::Settled) {
    // Another run has seen it go.
    move.need = Need::Time;
    move.awaited = fmt::format("pod {} has ended", full_name(pod));
  } else if (gate != nullptr && is_being_drained(gate_state, view)) {
    move.need = Need::Drain;
  }
  return move;
}

NextMove after_eviction(const GateState& gate_state, const Gate* gate, const GateStateView& view,
                        const Pod* leaving) {
  const auto* finish = gate_state.stage == GateStage::Settled ? nullptr : finish_of(gate_state, gate);
  const auto* judge = gate == nullptr ? heir_of(gate_state, view) : gate;
  const auto* settled = judge == nullptr ? nullptr : call_or_null(judge->settled);
  NextMove move{.stage = finish == nullptr ? GateStage::Settled : GateStage::Finish,
                .subject = {.ns = gate_state.ns, .name = gate_state.pod, .node = gate_state.node}};
  if (leaving != nullptr) {
    move.awaited = fmt::format("pod {} has ended", full_name(*leaving));
    return move;
  }
  move.call = finish == nullptr ? settled : finish;
  const auto* replacement = replacement_of(gate_state, judge, view.workloads);
  if (replacement != nullptr) move.subject = *replacement;
  if (judge == nullptr && finish == nullptr) {
    move.need = Need::Close;
  } else if (replacement == nullptr && (is_always_replaced(gate_state) || goes_to_pod(move.call))) {
    move.awaited = fmt::format("pod {} has a replacement", full_name(move.subject));
  } else if (replacement != nullptr &&
             !(finish == nullptr ? replacement->ready : replacement->phase == PodPhase::Running)) {
    // `finish` may be what makes it Ready.
    move.subject_is_down = true;
    move.awaited =
        fmt::format("pod {} is {}{}", full_name(*replacement), finish == nullptr ? "Ready" : "running",
                    replacement->unschedulable ? " (it fits on no node)" : "");
  } else {
    move.need = finish != nullptr ? Need::Finish : settled != nullptr ? Need::Settled : Need::Close;
  }
  return move;
}

}  // namespace

const Gate* find_gate(const std::vector<Gate>& gates, const std::string& name) {
  const auto gate = std::ranges::find(gates, name, &Gate::name);
  return gate == gates.end() ? nullptr : &*gate;
}

NextMove next_move(const GateState& gate_state, const GateStateView& view) {
  const auto* gate = find_gate(view.gates, gate_state.gate);
  const auto& pods = view.workloads.pods;
  const auto pod = std::ranges::find(pods, gate_state.pod_uid, &Pod::uid);
  const bool runs = pod != pods.end() && pod->phase != PodPhase::Finished;
  if (runs && !pod->terminates_at) return before_eviction(gate_state, gate, view, *pod);
  return after_eviction(gate_state, gate, view, runs ? &*pod : nullptr);
}

bool is_peer(const Pod& pod, const GateState& gate_state) {
  return is_kin(pod, gate_state, nullptr) || std::ranges::binary_search(gate_state.peers, pod.uid);
}

GateState with_peers(GateState gate_state, const Gate& gate, const Workloads& workloads) {
  gate_state.peers.clear();
  for (const auto& pod : workloads.pods) {
    if (pod.uid != gate_state.pod_uid && is_kin(pod, gate_state, &gate)) gate_state.peers.push_back(pod.uid);
  }
  std::ranges::sort(gate_state.peers);
  return gate_state;
}

GateState new_gate_state(const Gate& gate, const Pod& pod, const Workloads& workloads, bool manual) {
  GateState gate_state{.gate = gate.name,
                       .ns = pod.ns,
                       .pod = pod.name,
                       .pod_uid = pod.uid,
                       .node = pod.node,
                       .owner = pod.owner,
                       .stage = gate.start ? GateStage::Start : GateStage::Until,
                       .manual = manual,
                       .finish = gate.finish};
  return with_peers(std::move(gate_state), gate, workloads);
}

}  // namespace repool::apply
