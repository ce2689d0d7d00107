// One round of acting on a cluster: the gate that every change goes through, and what came of the round.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "apply/pass/event_recorder.hpp"
#include "apply/ports/clock.hpp"
#include "apply/ports/cluster.hpp"
#include "apply/ports/reporter.hpp"
#include "apply/ports/status_store.hpp"
#include "model/machine.hpp"
#include "model/wait.hpp"

namespace repool::apply {

using Tasks = std::vector<std::function<void()>>;

// Tasks may call it from their own threads.
class Pass {
 public:
  // `api` is null for a cluster that has none, and `lease` where no manifest is involved.
  // What it does is reported as the cluster's, and handed to `on_change`.
  Pass(Cluster* api, Clock& clock, Lease* lease, Reporter& reporter, std::string cluster,
       std::function<void(const std::string&)> on_change = {}, EventRecorder* event_recorder = nullptr);

  bool has_api() const { return api_ != nullptr; }
  Cluster& api() const { return *api_; }
  // By the cluster's clock, like every time that it takes, since the runner's may be wrong.
  Time now() const { return api_ == nullptr ? clock_.now() : api_->now(); }
  Time on_runner_clock(Time moment) const;

  // Confirms the lease and runs the tasks together. None begins once the lease is lost or a stop is
  // requested.
  void change(const Tasks& tasks) { change_in_stages({tasks}); }
  // The same for several sets of tasks, one set after the other.
  void change_in_stages(const std::vector<Tasks>& stages);
  // Runs tasks that change nothing, and so need no lease.
  void read_together(const Tasks& tasks) { clock_.run_together(tasks); }
  // For a task that makes a second change after a slow first one.
  bool may_go_on();
  // For a task's call that may be held up. If that or `allowed` says no by then, the task ends there.
  Recheck only_while(std::function<bool()> allowed = [] { return true; });

  // The Node as the server has it now, if it may be disrupted. If it is locked, or cannot be read, that is
  // recorded as a wait; if it is gone or is another Node by now, the plan is out of date.
  std::optional<Node> read_unlocked(const Node& seen);
  // The same for a machine that had no Node when it was observed.
  bool still_has_no_node(const std::string& name);
  // Applies the edit unless someone else has changed the Node since `before` was read.
  bool update(const Node& before, const Node& after);
  // Reads the Node and applies the edit, again if its kubelet changes it meanwhile. Returns whether that
  // worked.
  bool amend(const std::string& name, const std::function<Node(Node)>& edit);

  void did(const std::string& what);
  // Both also write an Event on the Node, if there is one. `reason` is one of `event_reasons`.
  void did(const Node* node, const char* reason, const std::string& what);
  void tell(const Node* node, const char* reason, const std::string& what) const;
  void note(const std::string& text) const { reporter_.note(cluster_, text); }
  void warn(const std::string& text) const { reporter_.warn(cluster_, text); }
  void wait(Wait wait);
  void observe_again_by(Time moment);
  void observe_again() { observe_again_by(now()); }

  // To be read once no task runs.
  const std::vector<Wait>& waits() const { return waits_; }
  bool has_changed() const { return changed_; }
  // By the runner's clock.
  Time next_observation() const { return on_runner_clock(next_observation_); }

 private:
  struct Reading {
    bool failed = false;
    std::optional<Node> node;
  };
  Reading read_node(const std::string& name);

  Cluster* api_;
  Clock& clock_;
  Lease* lease_;
  Reporter& reporter_;
  std::string cluster_;
  std::function<void(const std::string&)> on_change_;
  EventRecorder* event_recorder_;
  std::mutex mutex_;
  std::vector<Wait> waits_;
  Time next_observation_ = Time::max();
  bool changed_ = false;
};

}  // namespace repool::apply
