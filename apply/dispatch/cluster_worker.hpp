// One cluster under a dispatcher: what is to be done with it next, and when. It has one run at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apply/dispatch/commit_admission.hpp"
#include "apply/dispatch/source_poller.hpp"
#include "apply/reconcile/cluster_reconciler.hpp"

namespace repool::apply {

class ClusterWorker {
 public:
  ClusterWorker(std::string cluster, const DispatcherDeps& deps, const DispatcherOptions& terms,
                TaskRunner& task_runner, const SourcePoller& reader);

  // For a new commit: recalls the run, and forgets how the last commit fared.
  void begin_afresh();
  // Has the run end before its next change.
  void recall() { *recalled_ = true; }
  void renew_login();
  // After each reading.
  void refresh();

  // Observes the cluster, even beside a run. `on_report` is dropped if a new commit has come by then.
  void observe(std::function<void(ClusterReport)> on_report);
  // What an admission result says: to apply the commit or stay at the applied one, to record these risks
  // instead, or neither.
  void go_ahead(std::optional<Unchanged> stay_at = std::nullopt);
  void refuse(std::vector<Risk> risks);
  void stand_by();

  // Starts what is due. Without `may_repeat` that is only the first run after an admission result. Returns
  // when to ask again.
  Time tend(bool may_repeat);
  // When it has to have a new reading of the source in order to go on.
  Time needs_reading() const;

  bool is_running() const { return running_since_.has_value(); }
  const std::optional<Time>& looking_since() const { return looking_since_; }
  // Whether its first run at this commit has yet to come to an end, good or bad.
  bool is_owed_a_run() const { return owed_; }
  // Of the last run at this commit.
  const std::optional<ClusterOutcome>& result() const { return result_; }
  // Of the last run at any commit.
  const std::optional<ClusterRecord>& last_record() const { return last_record_; }
  bool was_destroyed() const { return destroyed_; }

 private:
  enum class Goal { None, Apply, Refuse };

  // Whether a run may have written a record that the revision lacks.
  bool is_ahead_of_revision() const { return is_running() || ended_in_ >= reader_.revision_number(); }
  bool wants_another_run() const;
  ReconcileRequest request() const;
  void start();
  void finish(std::uint64_t epoch, const ClusterOutcome& outcome);
  void keep_if_idle(std::shared_ptr<const Ports> ports);
  void schedule(const ClusterOutcome& outcome);
  void tell(const ClusterRecord& record);
  void drop_ports() { task_runner_.discard(std::move(ports_)); }
  void show_busy();

  std::string name_;
  const DispatcherDeps& deps_;
  const DispatcherOptions& options_;
  TaskRunner& task_runner_;
  const SourcePoller& reader_;
  Backoff backoff_;

  std::uint64_t epoch_ = 0;  // Counts commits.
  Goal goal_ = Goal::None;
  std::optional<Unchanged> stay_at_;  // What it applies in place of the newest commit.
  std::vector<Risk> risks_;           // To refuse with.
  bool urgent_ = false;  // An admission result has given it the goal, and no run has begun since.
  bool owed_ = false;
  Time due_;
  std::optional<Time> running_since_;
  std::optional<Time> looking_since_;
  std::uint64_t ended_in_ = 0;  // The last reading that had begun when a run ended.
  std::shared_ptr<std::atomic<bool>> recalled_ = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<const Ports>
      ports_;  // Those of an observation, or of an idle run, for the run that follows.
  Time ports_opened_;
  std::optional<ClusterOutcome> result_;
  std::optional<ClusterRecord> last_record_;
  bool destroyed_ = false;
  std::string told_;
};

}  // namespace repool::apply
