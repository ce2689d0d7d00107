// What happens on both sides of a port call: faults, the oracle, lagging views and the gate's answers.
#include <algorithm>
#include <utility>

#include "model/error.hpp"
#include "tests/faults/simulation/simulation.hpp"

namespace repool::test {

void Simulation::before_call(const std::string& name) {
  Run& run = *current_;
  const auto space = name.find(' ');
  run.call = {name.substr(0, space), std::exchange(world.called_node, "")};
  if (run.call.subject.empty() && space != std::string::npos) run.call.subject = name.substr(space + 1);
  oracle.on_request(run, run.call);
  if (disturb) strike(disturb(run.call, Side::Before), Side::Before);
  if (run.call.asks_gate() && has_api()) {
    world.api().gated.answers[run.call.verb] = [this](const Pod& pod) {
      return answer_gate(current_->call.verb, pod);
    };
  }
  if (run.call.is({"nodes", "workloads"})) show_view();
  if (before_change && run.call.is_change()) before_change(run.call);
  oracle.before_effect(run, run.call);
}

void Simulation::after_call() {
  Run& run = *current_;
  const auto violations = oracle.violations.size();
  oracle.after_effect(run, run.call);
  update_view();
  if (running_ > 1 && run.fiber && run.call.is_change()) ++takeovers;
  if (on_eviction && run.call.verb == "evict" && has_api() && world.api().pods.contains(run.call.subject))
    on_eviction(world.api().pods.at(run.call.subject));
  tell(oracle.violations.size() == violations ? ""
                                              : "BROKEN by " + run.name + ": " + oracle.violations.back());
  if (!disturb) return;
  // A gate's failure is an answer, which `answer_gate` has given already.
  if (run.call.asks_gate()) return strike(std::exchange(run.gate_fault, Fault::None), Side::After);
  strike(disturb(run.call, Side::After), Side::After);
}

void Simulation::strike(Fault fault, Side side) {
  if (fault == Fault::None) return;
  Run& run = *current_;
  const char* what = fault == Fault::Kill ? " is killed " : fault == Fault::Error ? " fails " : " times out ";
  tell(run.name + what + (side == Side::Before ? "before " : "after ") + run.call.verb + " " +
       run.call.subject);
  Oracle::on_lost_reply(run);
  if (fault == Fault::Kill) {
    world.killed = true;
    throw Killed();
  }
  if (run.call.asks_gate()) {
    if (side == Side::Before) run.gate_fault = fault;
    return;
  }
  if (fault == Fault::Error) throw Error("the call fails");
  throw Unavailable("the call times out");
}

GateAnswer Simulation::answer_gate(const std::string& step, const Pod& pod) {
  using Verdict = GateAnswer::Verdict;
  Run& run = *current_;
  if (std::exchange(run.gate_fault, Fault::None) != Fault::None) return {Verdict::Error, "no connection"};
  const bool yes = !refusing_steps.contains(step);
  refusals += yes ? 0 : 1;
  oracle.on_gate_answer(run, step, pod, yes);
  // The fake cannot take back an answer, so this is its hook after the effect.
  if (disturb) run.gate_fault = disturb(run.call, Side::After);
  if (run.gate_fault != Fault::None) return {Verdict::Error, "no answer"};
  return {yes ? Verdict::Yes : Verdict::No};
}

void Simulation::freeze_view(Duration span) {
  if (current_->view) return;
  auto& api = world.api();
  auto& view = current_->view.emplace(Run::View{&api, {}, api.current_workloads(), world.now() + span});
  for (const auto& [name, node] : api.current_nodes()) view.nodes.push_back(node);
  world.after(span, [this] { world.wake(); });
}

void Simulation::show_view() {
  if (!has_api()) return;
  auto& api = world.api();
  auto& view = current_->view;
  if (view && (view->until <= world.now() || view->api != &api)) view.reset();
  api.stale_nodes.reset();
  api.stale_workloads.reset();
  if (!view) return;
  api.stale_nodes = view->nodes;
  api.stale_workloads = view->workloads;
}

// As the port promises, a run sees at once what it has written or read itself.
void Simulation::update_view() {
  auto& view = current_->view;
  const auto& call = current_->call;
  if (!view || !has_api() || !call.is({"read-node", "update-node", "delete-node"})) return;
  std::erase_if(view->nodes, [&](const Node& node) { return node.name == call.subject; });
  if (!world.api().has_node(call.subject)) return;
  view->nodes.insert(std::ranges::upper_bound(view->nodes, call.subject, {}, &Node::name),
                     world.api().node(call.subject));
}

}  // namespace repool::test
