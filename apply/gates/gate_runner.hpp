// Takes pods through their gates, for one run on one cluster.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "apply/gates/gate_state.hpp"
#include "apply/pass/pass.hpp"

namespace repool::apply {

// To follow the name of a pod whose gate is busy with this other one.
std::string behind_in_gate(const std::string& gate, const std::string& pod);

// It keeps only answers from pass to pass. All else is in the cluster's gate states.
class GateRunner {
 public:
  // It refers to `gates`. `manual` is for `repool drain`.
  GateRunner(const std::vector<Gate>& gates, bool manual) : gates_(gates), manual_(manual) {}

  // Begins a pass. `paused` is as in GateStateView.
  void observe(Cluster& api, const std::vector<Node>& nodes, const std::set<std::string>& paused = {});
  // Another run may have been at work.
  void forget() { must_read_ = true; }

  // The names of the gates that this pod has to pass.
  std::vector<std::string> gates_of(const Pod& pod) const;
  std::vector<std::string> gates_guarding_data(const Pod& pod) const;
  bool is_under_way(const Pod& pod) const;
  bool is_under_way_on(const std::string& node) const;
  // Why the pod cannot so much as begin, to follow its name.
  std::optional<std::string> queue_obstacle(const Pod& pod) const;
  // For a task. Runs the pod's `start`s, and then, if `may_go`, asks its `until`s. Returns what holds it, to
  // follow its name; nothing if no gate does. `is_draining` is asked before each change.
  std::optional<std::string> admit(Pass& pass, const Pod& pod, const Workloads& workloads, bool may_go,
                                   const std::function<bool()>& is_draining);

  // For the same task, just before the eviction. False if another run has changed one of the pod's gate
  // states.
  bool confirm(Pass& pass, const Pod& pod, const Workloads& workloads);

  // Whether some gate state needs `tend`, now or later.
  bool has_work() const;
  // Takes on the gate states whose pod has gone, or is no longer to go.
  void tend(Pass& pass);

  // Why a node that is empty is not done with. `needs_it_done` is asked about a replacement that is
  // down, which may be waiting for just that.
  std::optional<Wait> wait_after(const std::string& node,
                                 const std::function<bool(const Pod&)>& needs_it_done) const;
  // Of the gate states that no drain speaks for.
  std::vector<Wait> waits() const;
  // Where this run has not asked yet, the answer is that of the `earlier` record.
  std::vector<GateRecord> records(const std::vector<GateRecord>& earlier = {}) const;

 private:
  struct Open {
    GateState gate_state;
    const Gate* gate = nullptr;  // Null if it has left the policy.
    NextMove move;
  };
  struct CachedAnswer {
    std::string pod_uid;
    GateStage stage = GateStage::Start;
    GateAnswer answer;
    Time again_at;
  };

  std::optional<Open> open_for(Pass& pass, const Gate& gate, const Pod& pod, const Workloads& workloads,
                               const std::function<bool()>& is_draining);
  // Whether it says yes. After another answer it is not asked again until the gate's interval is over.
  bool ask(Pass& pass, const Open& open, const GateCall& call, const std::function<bool()>& allowed);
  static void advance(Pass& pass, const Open& open, GateStage stage);
  static void close(Pass& pass, const Open& open, const std::string& outcome);
  void take_on(Pass& pass, const Open& open);
  static bool may_finish(const Open& open);
  const CachedAnswer* last_heard(const Open& open) const;
  std::string state_of(const Open& open) const;
  std::string held_by(const Open& open) const;
  Wait wait_of(const Open& open) const;

  const std::vector<Gate>& gates_;
  bool manual_;
  bool must_read_ = true;
  mutable std::mutex mutex_;
  std::map<std::string, Open> open_;             // By gate.
  std::map<std::string, CachedAnswer> answers_;  // Likewise.
};

}  // namespace repool::apply
