#include "apply/drain/manual_drain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apply/drain/drain.hpp"
#include "apply/drain/surge.hpp"
#include "apply/pass/outage_retry.hpp"
#include "apply/pass/rate_limiter.hpp"
#include "apply/pass/wait_log.hpp"
#include "diff/state/node_markers.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

class ManualDrain {
 public:
  ManualDrain(Cluster& api, Clock& clock, Reporter& reporter, const DrainPolicy& policy,
              const std::vector<Gate>& gates)
      : api_(api),
        clock_(clock),
        reporter_(reporter),
        policy_(policy),
        gate_rules_(gates),
        gates_(gates, true),
        log_(reporter, "") {}

  DrainOutcome run(const std::vector<std::string>& names) {
    try {
      auto outcome = drain(names);
      undo_surges(names);
      return outcome;
    } catch (const Error&) {
      if (!memory_.surge_changes.empty()) undo_surges(names);
      throw;
    }
  }

 private:
  DrainOutcome drain(const std::vector<std::string>& names) {
    for (const auto& name : names) {
      if (!api_.read_node(name)) throw Error(fmt::format("there is no node {}; nothing was changed", name));
      remaining_[name] = {name, wait_reasons::draining, fmt::format("node {} is not drained yet", name)};
    }
    OutageRetry retry(reporter_, "");
    RateLimiter rate_limiter;
    // The last pass begins at the deadline, when an empty node no longer waits for its replicas.
    for (bool last = false; !last && !clock_.stop_requested();) {
      const Time began = clock_.now();
      last = began >= deadline_;
      const Time next = retry.attempt(clock_, deadline_, [&] { return take_pass(); });
      if (names.empty() ? has_observed_ && !gates_.has_work() : remaining_.empty()) break;
      if (!last) rate_limiter.wait(clock_, began, std::min(next, deadline_));
    }
    reporter_.show("", {});
    if (!drained_.empty()) warn_of_displaced_workloads();
    return {drained_, names.empty() ? gates_.waits() : waits(), gates_.records()};
  }

  // Nothing may come after this command, so it leaves no pod outside its ReplicaSet, also after Ctrl-C.
  void undo_surges(const std::vector<std::string>& names) {
    if (!has_observed_) return;
    Pass pass(&api_, clock_, nullptr, reporter_, "");
    std::mutex mutex;
    try {
      for (const auto& pod : surging_pods(api_.workloads(), memory_, pass.now())) {
        if (names.empty() ? pod.surge->manual : std::ranges::count(names, pod.node) > 0)
          undo_surge(pass, pod, memory_, mutex);
      }
    } catch (const Error& error) {
      reporter_.warn(
          "", fmt::format("a pod may be outside its ReplicaSet until the next drain: {}", error.what()));
    }
  }

  void undo_surges_on_locked_nodes(Pass& pass, const DrainRound& round, const std::vector<Node>& nodes) {
    std::mutex mutex;
    for (const auto& pod : surging_pods(round.workloads(), memory_, pass.now())) {
      const auto node = std::ranges::find(nodes, pod.node, &Node::name);
      if (remaining_.contains(pod.node) && is_locked(*node) && !is_being_undone(pod, memory_, pass.now()))
        undo_surge(pass, pod, memory_, mutex);
    }
  }

  Time take_pass() {
    Pass pass(&api_, clock_, nullptr, reporter_, "", {}, &event_recorder_);
    const auto nodes = api_.nodes();
    gates_.observe(api_, nodes);
    if (!has_observed_) {
      started_ = pass.now();
      warn_of_what_is_unguarded();
      unschedulable_before_ = unschedulable_workloads();
    }
    has_observed_ = true;
    DrainRound round(pass, nodes, policy_, memory_, gates_);
    Tasks cordons;
    std::vector<DrainTarget> targets;
    for (const auto& [name, wait] : remaining_) {
      const auto node = std::ranges::find(nodes, name, &Node::name);
      if (node == nodes.end()) throw Error(fmt::format("node {} was deleted during its drain", name));
      if (is_locked(*node)) {
        pass.wait(diff::lock_wait(*node));
      } else if (!node->unschedulable || round.with_baseline(*node) != *node) {
        cordons.emplace_back([&, node] { cordon(pass, round, *node); });
      } else {
        targets.push_back(
            {.node = *node, .started = started_, .may_go_down = [&](const Pod&, const ReplicaGroup&) {
               return std::ranges::all_of(nodes, &Node::unschedulable);
             }});
      }
    }
    undo_surges_on_locked_nodes(pass, round, nodes);
    pass.change(cordons);
    if (cordons.empty()) evict(pass, round, targets);
    if (!pass.has_changed()) gates_.tend(pass);
    report(pass);
    event_recorder_.tell_waits(api_, nodes, pass.waits(), pass.now());
    return std::min({pass.next_observation(), log_.next_due(), clock_.now() + 10s});
  }

  void warn_of_what_is_unguarded() {
    const auto workloads = api_.workloads();
    if (!workloads.unread.empty())
      reporter_.warn("", "the drain cannot take all into account: " + join(workloads.unread, "; "));
    // A slip in a selector would leave a database unguarded.
    const auto& pods = workloads.pods;
    for (const auto& gate : gate_rules_) {
      if (std::ranges::none_of(pods, [&](const Pod& pod) { return covers(gate, pod); }))
        reporter_.warn("", fmt::format("gate {} matches no pod, so it guards nothing", gate.name));
    }
  }

  std::set<std::string> unschedulable_workloads() {
    const auto workloads = api_.workloads();
    const auto nodes = api_.nodes();
    const Replicas replicas(workloads, nodes, memory_, policy_, api_.now());
    std::set<std::string> names;
    for (const auto& [uid, group] : replicas.groups()) {
      if (group.unschedulable > 0) names.insert(group.name);
    }
    return names;
  }

  // A pod that moves may preempt one that was never on its node.
  void warn_of_displaced_workloads() {
    std::vector<std::string> names;
    std::ranges::set_difference(unschedulable_workloads(), unschedulable_before_, std::back_inserter(names));
    if (!names.empty())
      reporter_.warn("", "since the drain, a pod of " + list_some(names) + " fits on no node");
  }

  static void cordon(Pass& pass, const DrainRound& round, const Node& node) {
    const auto fresh = pass.read_unlocked(node);
    if (!fresh) return;
    Node after = round.with_baseline(*fresh);
    after.unschedulable = true;
    if (pass.update(*fresh, after) && !fresh->unschedulable)
      pass.did(&node, event_reasons::cordoned, fmt::format("cordoned node {}", node.name));
  }

  void evict(Pass& pass, DrainRound& round, const std::vector<DrainTarget>& targets) {
    for (const auto& target : targets) {
      const Node& node = target.node;
      if (begun_.insert(node.name).second)
        pass.tell(&node, event_reasons::drain_started,
                  fmt::format("draining node {}: repool drain", node.name));
    }
    const auto drains = round.evict_from(targets);
    for (const auto& target : targets) {
      const auto& name = target.node.name;
      const auto& drain = drains.at(name);
      auto wait = drain.empty() ? gates_.wait_after(name, &Pod::unschedulable)
                                : drain_wait(name, drain, std::nullopt);
      if (!wait && !round.is_in_the_way(target.node))
        wait = round.recovery_wait(
            target.node,
            {.later = round.outgoing_nodes(), .timed_out = clock_.now() >= deadline_, .gives_up = true});
      if (!wait) wait = round.last_obstacle(target, false);
      if (wait) {
        pass.wait(std::move(*wait));
      } else if (const auto fresh = pass.read_unlocked(target.node); fresh && fresh->unschedulable) {
        if (!drain.returned.empty()) {
          reporter_.warn(
              "", fmt::format("node {} keeps {}, which has a toleration for the cordon and came back", name,
                              list_some(drain.returned)));
        }
        if (round.has_left_any_down(target.node))
          reporter_.warn("", fmt::format("not every replica that has left node {} is Ready again", name));
        remaining_.erase(name);
        drained_.push_back(name);
        reporter_.note("", fmt::format("drained node {}", name));
        pass.tell(&target.node, event_reasons::drained, fmt::format("drained node {}", name));
      }
    }
  }

  void report(const Pass& pass) {
    for (auto& [name, wait] : remaining_) {
      const auto current = std::ranges::find(pass.waits(), name, &Wait::node);
      if (current != pass.waits().end()) wait = *current;
    }
    auto shown = pass.waits();
    std::erase_if(shown, [](const Wait& wait) { return wait.reason == wait_reasons::gate; });
    for (auto& wait : gates_.waits()) shown.push_back(std::move(wait));
    log_.update(shown, pass.waits().size() == remaining_.size(), clock_.now());
    std::vector<NodeProgress> progress;
    for (const auto& wait : waits()) {
      progress.push_back(
          {wait.node, Action::RemoveNode, short_state(wait), wait.reason == wait_reasons::locked});
    }
    reporter_.show("", progress);
  }

  std::vector<Wait> waits() const {
    std::vector<Wait> list;
    list.reserve(remaining_.size());
    for (const auto& [name, wait] : remaining_) list.push_back(wait);
    return list;
  }

  Cluster& api_;
  Clock& clock_;
  Reporter& reporter_;
  const DrainPolicy& policy_;
  const std::vector<Gate>& gate_rules_;
  GateRunner gates_;
  bool has_observed_ = false;
  Time started_;  // By the cluster's clock.
  const Time deadline_ = clock_.now() + policy_.timeout;
  WaitLog log_;
  DrainMemory memory_{.is_manual = true};
  EventRecorder event_recorder_;
  std::set<std::string> unschedulable_before_;
  std::set<std::string> begun_;
  std::map<std::string, Wait> remaining_;
  std::vector<std::string> drained_;
};

}  // namespace

DrainOutcome drain_nodes(Cluster& api, Clock& clock, Reporter& reporter,
                         const std::vector<std::string>& names, const DrainPolicy& policy,
                         const std::vector<Gate>& gates) {
  return ManualDrain(api, clock, reporter, policy, gates).run(names);
}

}  // namespace repool::apply
