#include "apply/gates/gate_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::apply {
namespace {

// After another run was first to change a gate state.
constexpr Duration conflict_retry = 250ms;

std::string pod_of(const GateState& gate_state) { return gate_state.ns + "/" + gate_state.pod; }

std::string said(const GateAnswer& answer) {
  const char* verdict = answer.verdict == GateAnswer::Verdict::Yes  ? "yes"
                        : answer.verdict == GateAnswer::Verdict::No ? "no"
                                                                    : "error";
  return answer.text.empty() ? verdict : fmt::format("{}: {}", verdict, answer.text);
}

bool store(Pass& pass, const GateState& gate_state) {
  const bool written = pass.api().gates().write_gate_state(gate_state).has_value();
  if (!written) pass.observe_again_by(pass.now() + conflict_retry);
  return written;
}

bool leaves_cluster(const GateCall& call) {
  const auto* http = std::get_if<HttpCall>(&call.what);
  return http != nullptr && !http->url.empty();
}

}  // namespace

std::string behind_in_gate(const std::string& gate, const std::string& pod) {
  return fmt::format("waits until gate {} is done with pod {}", gate, pod);
}

void GateRunner::observe(Cluster& api, const std::vector<Node>& nodes, const std::set<std::string>& paused) {
  if (gates_.empty() && (manual_ || (open_.empty() && !must_read_))) return;
  auto gate_states = api.gates().read_gate_states();
  // Only a reconcile can tell that its own gate has left the policy.
  std::erase_if(gate_states, [&](const GateState& gate_state) {
    return find_gate(gates_, gate_state.gate) == nullptr && (manual_ || gate_state.manual);
  });
  const auto workloads = gate_states.empty() ? Workloads() : api.workloads();
  open_.clear();
  for (const auto& gate_state : gate_states) {
    auto& open = open_[gate_state.gate] = {gate_state, find_gate(gates_, gate_state.gate)};
    open.move = next_move(open.gate_state, {gates_, nodes, paused, workloads});
  }
  std::erase_if(answers_, [&](const auto& entry) { return !open_.contains(entry.first); });
  must_read_ = false;
}

std::vector<std::string> GateRunner::gates_of(const Pod& pod) const {
  std::vector<std::string> names;
  // One that has not started serves nothing, and could answer nothing.
  for (const auto& gate : gates_) {
    if (pod.phase == PodPhase::Running && covers(gate, pod)) names.push_back(gate.name);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [name, open] : open_) {
    if (open.gate_state.pod_uid == pod.uid && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::vector<std::string> GateRunner::gates_guarding_data(const Pod& pod) const {
  std::vector<std::string> names;
  for (const auto& gate : gates_) {
    if (gate.guards != GuardedData() && covers(gate, pod)) names.push_back(gate.name);
  }
  return names;
}

bool GateRunner::is_under_way(const Pod& pod) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(open_,
                             [&](const auto& entry) { return entry.second.gate_state.pod_uid == pod.uid; });
}

bool GateRunner::is_under_way_on(const std::string& node) const {
  return std::ranges::any_of(open_, [&](const auto& entry) {
    return entry.second.gate_state.node == node && entry.second.move.need == Need::Drain;
  });
}

std::optional<std::string> GateRunner::queue_obstacle(const Pod& pod) const {
  const auto names = gates_of(pod);
  const std::lock_guard lock(mutex_);
  for (const auto& [name, open] : open_) {
    const auto& gate_state = open.gate_state;
    const bool is_same_gate =
        std::ranges::count(names, name) > 0 || (open.gate == nullptr && is_peer(pod, gate_state));
    if (!is_same_gate) continue;
    if (gate_state.pod_uid != pod.uid) return behind_in_gate(name, pod_of(gate_state));
    if (open.move.need != Need::Drain) return fmt::format("waits until gate {} has undone its start", name);
  }
  return std::nullopt;
}

std::optional<std::string> GateRunner::admit(Pass& pass, const Pod& pod, const Workloads& workloads,
                                             bool may_go, const std::function<bool()>& is_draining) {
  // All at once, or two pods could each hold a gate that the other waits for.
  std::vector<Open> own;
  for (const auto& name : gates_of(pod)) {
    auto open = open_for(pass, *find_gate(gates_, name), pod, workloads, is_draining);
    if (!open) return "waits for its turn at gate " + name;
    own.push_back(std::move(*open));
  }
  for (const auto& open : own) {
    if (open.gate_state.stage != GateStage::Start) continue;
    if (!open.gate->start) {
      advance(pass, open, GateStage::Until);
    } else if (ask(pass, open, *open.gate->start, is_draining)) {
      advance(pass, open, GateStage::Until);
      pass.did(fmt::format("gate {}: started on pod {}", open.gate->name, full_name(pod)));
    } else {
      return held_by(open);
    }
    // That may have taken long, so the rest is for a fresh observation.
    return fmt::format("is held by gate {}, whose until is due", open.gate_state.gate);
  }
  if (!may_go) return std::nullopt;
  for (const auto& open : own) {
    if (!ask(pass, open, open.gate->until, is_draining)) return held_by(open);
  }
  return std::nullopt;
}

bool GateRunner::confirm(Pass& pass, const Pod& pod, const Workloads& workloads) {
  return std::ranges::all_of(gates_of(pod), [&](const std::string& name) {
    std::unique_lock lock(mutex_);
    const auto open = open_.at(name);
    lock.unlock();
    // A pod that has come since the gate state began must not pass for the replacement.
    return pass.may_go_on() && store(pass, with_peers(open.gate_state, *open.gate, workloads));
  });
}

std::optional<GateRunner::Open> GateRunner::open_for(Pass& pass, const Gate& gate, const Pod& pod,
                                                     const Workloads& workloads,
                                                     const std::function<bool()>& is_draining) {
  std::unique_lock lock(mutex_);
  if (open_.contains(gate.name)) return open_.at(gate.name);
  lock.unlock();
  if (!is_draining()) return std::nullopt;
  const auto gate_state = pass.api().gates().write_gate_state(new_gate_state(gate, pod, workloads, manual_));
  pass.observe_again_by(pass.now() + conflict_retry);
  if (!gate_state) return std::nullopt;
  lock.lock();
  answers_.erase(gate.name);
  return open_[gate.name] = {*gate_state, &gate, {Need::Drain, gate_state->stage, pod}};
}

bool GateRunner::ask(Pass& pass, const Open& open, const GateCall& call,
                     const std::function<bool()>& allowed) {
  const auto& gate_state = open.gate_state;
  std::unique_lock lock(mutex_);
  if (const auto* last = last_heard(open); last != nullptr && pass.now() < last->again_at) {
    pass.observe_again_by(last->again_at);
    return false;
  }
  lock.unlock();
  if (!allowed() || !pass.may_go_on()) return false;
  const auto answer = pass.api().gates().call(call, {open.move.subject, gate_state.pod, gate_state.node});
  // A stop cuts a call short, which says nothing about the workload.
  if (!pass.may_go_on()) return false;
  const bool yes = answer.verdict == GateAnswer::Verdict::Yes;
  const Time again_at = pass.now() + (yes                    ? 0s
                                      : open.gate == nullptr ? Gate().interval
                                                             : open.gate->interval);
  if (!yes) pass.observe_again_by(again_at);
  lock.lock();
  answers_[gate_state.gate] = {gate_state.pod_uid, open.move.stage, answer, again_at};
  return yes;
}

void GateRunner::advance(Pass& pass, const Open& open, GateStage stage) {
  auto gate_state = open.gate_state;
  gate_state.stage = stage;
  if (store(pass, gate_state)) pass.observe_again();
}

void GateRunner::close(Pass& pass, const Open& open, const std::string& outcome) {
  if (!pass.api().gates().delete_gate_state(open.gate_state))
    return pass.observe_again_by(pass.now() + conflict_retry);
  pass.did(fmt::format("gate {}: {} pod {}", open.gate_state.gate, outcome, pod_of(open.gate_state)));
}

bool GateRunner::has_work() const {
  return std::ranges::any_of(open_, [](const auto& entry) { return entry.second.move.need != Need::Drain; });
}

void GateRunner::tend(Pass& pass) {
  Tasks tasks;
  for (const auto& entry : open_) {
    const auto& open = entry.second;
    if (open.move.need != Need::Drain && open.move.need != Need::Time)
      tasks.emplace_back([&] { take_on(pass, open); });
  }
  pass.change(tasks);
}

void GateRunner::take_on(Pass& pass, const Open& open) {
  const auto& gate_state = open.gate_state;
  const bool stays = open.move.subject.uid == gate_state.pod_uid;
  if (stays) {
    // The view may not show an eviction yet, and `finish` is then for the replacement.
    const auto pods = pass.api().read_pods_on(gate_state.node);
    const auto pod = std::ranges::find(pods, gate_state.pod_uid, &Pod::uid);
    if (pod == pods.end() || pod->terminates_at) return pass.observe_again_by(pass.now() + conflict_retry);
    if (!pass.may_go_on()) return;
  }
  const auto always = [] { return true; };
  if (open.move.need == Need::Withdraw) {
    // First, so that a drain which goes on after a crash does not take `start` for done.
    advance(pass, open, GateStage::Finish);
  } else if (open.move.need == Need::Finish) {
    if (!may_finish(open) || !ask(pass, open, *open.move.call, always)) return;
    if (stays) return close(pass, open, "undid its start on");
    advance(pass, open, GateStage::Settled);
    pass.did(fmt::format("gate {}: finished on pod {}", gate_state.gate, full_name(open.move.subject)));
  } else if (open.move.need == Need::Close || ask(pass, open, *open.move.call, always)) {
    close(pass, open, stays ? "let go of" : "settled after");
  }
}

// Only the policy may name an address that is called from where repool runs.
bool GateRunner::may_finish(const Open& open) {
  return open.gate != nullptr || !leaves_cluster(*open.gate_state.finish);
}

const GateRunner::CachedAnswer* GateRunner::last_heard(const Open& open) const {
  const auto cached = answers_.find(open.gate_state.gate);
  const bool is_its_own = cached != answers_.end() && cached->second.pod_uid == open.gate_state.pod_uid &&
                          cached->second.stage == open.move.stage;
  return is_its_own ? &cached->second : nullptr;
}

std::string GateRunner::state_of(const Open& open) const {
  const std::lock_guard lock(mutex_);
  const auto* cached = last_heard(open);
  return fmt::format("{} {}", to_string(open.move.stage),
                     cached == nullptr ? "is due" : "says " + said(cached->answer));
}

std::string GateRunner::held_by(const Open& open) const {
  return fmt::format("is held by gate {}, whose {}", open.gate_state.gate, state_of(open));
}

Wait GateRunner::wait_of(const Open& open) const {
  const auto& gate_state = open.gate_state;
  auto why = open.move.need == Need::Time ? "it waits until " + open.move.awaited : "its " + state_of(open);
  const bool is_barred = open.move.need == Need::Finish && !may_finish(open);
  if (is_barred)
    why =
        "it has left the policy, and only a policy's finish may call a URL; put it back, or do that by hand";
  Wait wait{gate_state.node, wait_reasons::gate,
            fmt::format("gate {} is not done with pod {}: {}", gate_state.gate, pod_of(gate_state), why)};
  // That skips the gate, so it is no advice while the gate is at work.
  if (is_barred)
    wait.command =
        "kubectl --namespace kube-system delete configmap " + shell_word("repool-gate-" + gate_state.gate);
  return wait;
}

std::optional<Wait> GateRunner::wait_after(const std::string& node,
                                           const std::function<bool(const Pod&)>& needs_it_done) const {
  for (const auto& [name, open] : open_) {
    if (open.gate_state.node == node && !(open.move.subject_is_down && needs_it_done(open.move.subject)))
      return wait_of(open);
  }
  return std::nullopt;
}

std::vector<Wait> GateRunner::waits() const {
  std::vector<Wait> waits;
  for (const auto& [name, open] : open_) {
    if (open.move.need != Need::Drain) waits.push_back(wait_of(open));
  }
  return waits;
}

std::vector<GateRecord> GateRunner::records(const std::vector<GateRecord>& earlier) const {
  std::vector<GateRecord> records;
  records.reserve(open_.size());
  for (const auto& [name, open] : open_) {
    const auto* cached = last_heard(open);
    GateRecord record{name, pod_of(open.gate_state), open.gate_state.node, open.move.stage};
    const auto known = std::ranges::find(earlier, record, [](GateRecord old) {
      old.answer.clear();
      return old;
    });
    record.answer = cached != nullptr ? said(cached->answer) : known != earlier.end() ? known->answer : "";
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace repool::apply
