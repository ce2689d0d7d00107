#include "apply/reconcile/cluster_reconciler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/pass/event_recorder.hpp"
#include "apply/pass/outage_retry.hpp"
#include "apply/pass/rate_limiter.hpp"
#include "apply/pass/wait_log.hpp"
#include "apply/reconcile/orphan_check.hpp"
#include "apply/reconcile/provider_gc.hpp"
#include "apply/reconcile/rollout.hpp"
#include "apply/reconcile/supersede_check.hpp"
#include "apply/reconcile/window_wait.hpp"
#include "apply/status/conditions.hpp"
#include "diff/state/records.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

// Watches set the pace. These bound what no watch shows.
constexpr Duration longest_sleep = 10s;
constexpr Duration lease_retry = 1s;
constexpr Duration resident_lease_retry = 15s;
constexpr Duration restart_retry = 2s;
constexpr Duration longest_extension = 5min;

std::vector<NotificationWebhook> webhooks_of(const ReconcileRequest& request, const std::string& cluster) {
  const auto* spec = diff::find_spec(request.desired, cluster);
  return spec == nullptr ? std::vector<NotificationWebhook>() : spec->policy.notifications;
}

const char* stop_cause(const Wait& stop) {
  if (stop.reason == wait_reasons::halted) return "halted at the canary, with ";
  return stop.reason == wait_reasons::change_failed ? "stopped on a failed change, with "
                                                    : "stopped on a broken workload, with ";
}

class ClusterReconciler {
 public:
  ClusterReconciler(const Ports& ports, const ReconcileRequest& request, const std::string& name,
                    const ClusterRecord* stored)
      : ports_(ports),
        request_(request),
        name_(name),
        status_(ports, request.source_revision, name, stored, webhooks_of(request, name)),
        rollout_(ports, request, name, status_),
        provider_gc_(ports, status_, rollout_.spec()),
        source_(request, ports.clock),
        log_(ports.reporter, name),
        event_recorder_(stored == nullptr ? std::vector<Wait>() : stored->waits, ports.clock.now()) {}

  ClusterOutcome run() {
    try {
      // That failure is not stored, since a record would make this source the owner of those servers.
      const auto problem = find_unrecorded_servers(ports_, request_, name_, status_.stored());
      problem ? status_.set_phase(Phase::Failed, *problem, {}) : loop();
    } catch (const LeaseLost& error) {
      status_.set_phase(Phase::Failed, error.what(), {});
    } catch (const std::exception& error) {
      remember_providers();
      status_.record_failure(error.what());
    }
    ports_.reporter.show(name_, {});
    const auto* record = status_.current();
    return {record == nullptr ? std::nullopt : std::optional(*record), source_.has_moved() || is_not_ours_,
            finished_ && !is_not_ours_ && (record == nullptr || record->phase != Phase::Waiting),
            finished_ && destroyed_, changes_at_};
  }

 private:
  Time now() const { return ports_.clock.now(); }
  const ClusterPlan& plan() const { return rollout_.plan(); }
  Cluster* api() const { return rollout_.observed().api.get(); }
  bool has_observed() const { return !plan().name.empty(); }
  Time cluster_now() const { return api() != nullptr ? api()->now() : now(); }
  // A pod whose volume is being switched would otherwise be down until the next run.
  Time deadline() const {
    const bool is_extended =
        request_.deadline != Time::max() && status_.lease() != nullptr && rollout_.has_pod_down_for_volume();
    return is_extended ? request_.deadline + longest_extension : request_.deadline;
  }
  bool must_end() const {
    return source_.has_moved() || ports_.clock.stop_requested() || now() >= deadline();
  }

  // After a lost status, a run that fails may be the only one to have seen that there are servers to destroy.
  void remember_providers() {
    if (rollout_.spec() == nullptr || rollout_.observer().last_listed().empty()) return;
    auto record = record_or_blank(status_.current(), name_);
    record.providers.merge(diff::providers_to_record(*rollout_.spec(), target_of(request_.source_revision)));
    status_.set(std::move(record));
  }

  void loop() {
    OutageRetry retry(ports_.reporter, name_);
    RateLimiter rate_limiter;
    do {
      const Time began = now();
      // What is down from the start is reported at once. A watch looks too often for every blip to count.
      const Time gives_up_at = has_observed() || request_.resident ? deadline() : began;
      const Time next = retry.attempt(ports_.clock, gives_up_at, [&] { return take_pass(); });
      if (finished_) return;
      request_.on_pass(status_.current(), lease_holder_.has_value());
      if (!must_end())
        rate_limiter.wait(ports_.clock, began, std::min({next, now() + longest_sleep, deadline()}));
    } while (!must_end());
    record_unfinished();
  }

  // Another source, or a newer commit, may have been applied since the source was read. Nothing is stored,
  // and the next reading tells whether the commit is refused or only out of date.
  bool gives_way_to_stored_source() {
    const auto refusal = diff::source_refusal(request_.source_revision, status_.stored());
    if (!refusal) return false;
    auto record = *status_.stored();
    record.risks = {*refusal};
    status_.set(std::move(record));
    status_.set_phase(Phase::Refused, refusal_message, {});
    finished_ = is_not_ours_ = true;
    return true;
  }

  // Returns when the next pass is due. One that needs the lease begins again once it has that.
  Time take_pass() {
    while (true) {
      if (const auto next = try_pass()) return *next;
      if (!take_lease()) return lease_retry_at_;
    }
  }

  void observe() {
    rollout_.observe();
    record_is_observed_ = true;
    const auto& moment = plan().changes_at;
    changes_at_ = moment ? now() + (*moment - rollout_.observed().observation.at) : Time::max();
  }

  // Nothing if it needs the lease.
  std::optional<Time> try_pass() {
    if (gives_way_to_stored_source()) return now();
    try {
      observe();
    } catch (const ApiRestarting& restart) {
      log_.update({{.reason = wait_reasons::host_busy, .message = restart.what()}}, false, now());
      return now() + restart_retry;
    }
    if (rollout_.surge_cleanup().has_work()) return undo_surges();
    if (rollout_.only_status_left()) return conclude();
    const auto work = rollout_.ready_work();
    const bool must_store = rollout_.has_unstored_progress();
    if ((!work.empty() || must_store) && status_.lease() == nullptr) return std::nullopt;
    if (source_.check(!work.empty())) return now();
    if (must_store) {
      describe(work.empty(), !work.empty());
      status_.store();
    }
    if (status_.lease() != nullptr && !rollout_.is_cut_off()) provider_gc_.after_earlier_runs(plan());
    // Those may have taken minutes.
    if (has_closed_by(plan(), cluster_now())) return now();

    Pass pass = new_pass();
    rollout_.act(pass, work);
    // An approval needs the lease, and shows only in a status that is read anew, so a watch ends its run too.
    const bool gives_up =
        work.empty() && (rollout_.only_person_left() ||
                         (!request_.resident && only_failed_addon_left(plan(), rollout_.waits())));
    const bool awaits_operator = describe(work.empty(), !gives_up && status_.changed_within(status_interval));
    if (!status_.is_stored() && (awaits_operator || gives_up || now() >= status_.due_at())) {
      if (status_.lease() == nullptr) return std::nullopt;
      status_.store();
    }
    if (status_.is_stored() &&
        (waits_for_window_ || (request_.resident && source_.has_rested() && event_recorder_.has_told_all())))
      status_.free_lease();
    finished_ =
        gives_up || (waits_for_window_ && !request_.resident &&
                     pass.on_runner_clock(awaited_window(plan()).value_or(Time::max())) >= request_.deadline);
    return std::min({pass.next_observation(), pass.on_runner_clock(plan().changes_at.value_or(Time::max())),
                     log_.next_due(), rollout_.observer().expires(),
                     status_.is_stored() ? Time::max() : status_.due_at()});
  }

  Pass new_pass() {
    return {api(),           ports_.clock, status_.lease(),
            ports_.reporter, name_,        [&](const std::string& what) { status_.add_action(what); },
            &event_recorder_};
  }

  // Nothing if it needs the lease.
  std::optional<Time> undo_surges() {
    if (status_.lease() == nullptr) return std::nullopt;
    if (source_.check(true)) return now();
    Pass pass = new_pass();
    rollout_.surge_cleanup().undo(pass);
    return now();
  }

  bool take_lease() {
    if (now() < lease_retry_at_) return false;
    record_is_observed_ = false;
    const auto earlier_holder = std::exchange(lease_holder_, status_.take_lease());
    // Whatever was seen before may be another run's doing, and for a newer commit.
    rollout_.forget();
    if (!lease_holder_) {
      ports_.machines.forget();
      source_.ask_next_time();
      return true;
    }
    source_.check(false);
    if (!earlier_holder || earlier_holder->name != lease_holder_->name) log_.add(lease_wait(*lease_holder_));
    lease_retry_at_ = now() + (request_.resident ? resident_lease_retry : lease_retry);
    return false;
  }

  // Sets the phase of a cluster that is not converged. Returns whether only locks or the schedule remain.
  bool describe(bool idle, bool moving) {
    auto waits = rollout_.waits();
    if (lease_holder_ && !idle) waits.insert(waits.begin(), lease_wait(*lease_holder_));
    log_.update(waits, idle, now());
    ports_.reporter.show(name_, rollout_.progress());

    if (status_.lease() != nullptr && api() != nullptr)
      event_recorder_.tell_waits(*api(), rollout_.observed().observation.nodes, waits, cluster_now());

    auto notice = idle ? window_notice(plan(), waits) : std::nullopt;
    waits_for_window_ = notice.has_value();
    if (idle && !notice) notice = operator_notice(waits);
    status_.set_next_window(awaited_window(plan()));
    std::erase_if(waits, [](const Wait& wait) { return wait.reason == wait_reasons::queued; });
    const auto standing = is_refused(plan()) ? Phase::Refused : Phase::Waiting;
    const auto* stop = find_stop(waits);
    const bool is_stopped = stop != nullptr;
    const auto progress = (is_stopped ? stop_cause(*stop) : "") + remaining_steps(plan());
    status_.set_phase(moving && !notice && !is_stopped ? Phase::Progressing : standing,
                      notice.value_or(progress), std::move(waits));
    return notice.has_value();
  }

  // Nothing if it needs the lease.
  std::optional<Time> conclude() {
    const bool gone = rollout_.is_applied() && rollout_.spec() == nullptr;
    if (is_refused(plan())) {
      status_.set_phase(Phase::Refused, refusal_message, {});
    } else if (plan().checks_only && has_work(plan())) {
      status_.set_phase(Phase::Waiting, checked_message(plan()), plan().waits);
    } else if (gone) {
      status_.mark_dismantled();
      status_.set_phase(Phase::Converged, "the cluster is destroyed", {});
    } else {
      status_.set_phase(Phase::Converged,
                        counted(status_.current()->nodes.size(), "node") + ", as the manifest asks", {});
    }
    if (gone ? status_.stored() != nullptr
             : !status_.is_stored() || provider_gc_.has_retired_provider(plan())) {
      if (status_.lease() == nullptr) return std::nullopt;
      if (source_.check(false)) return now();
      provider_gc_.conclude(plan());
    }
    destroyed_ = gone && status_.stored() != nullptr;
    gone ? status_.erase() : status_.store();
    finished_ = true;
    return now();
  }

  void record_unfinished() {
    try {
      observe();
      rollout_.surge_cleanup().include_failed();
      if (rollout_.surge_cleanup().has_work() && !source_.has_moved()) undo_surges();
    } catch (const Unavailable&) {
      // The last observation has to do, unless the record has been read anew since.
      if (!record_is_observed_) return;
    }
    // A stop would cut the cleanup short.
    const bool can_conclude =
        rollout_.only_status_left() && !(provider_gc_.applies_to(plan()) && ports_.clock.stop_requested());
    if (can_conclude && status_.lease() != nullptr && !source_.has_moved()) {
      conclude();
      if (finished_) return;
    }
    describe(!rollout_.only_status_left() && rollout_.ready_work().empty(), false);
    if (status_.lease() != nullptr) return status_.store();
    if (!source_.has_moved() && !lease_holder_) status_.store_if_free();
  }

  const Ports& ports_;
  const ReconcileRequest& request_;
  const std::string& name_;
  StatusWriter status_;
  Rollout rollout_;
  ProviderGc provider_gc_;
  SupersedeCheck source_;
  WaitLog log_;
  EventRecorder event_recorder_;

  std::optional<LeaseHolder> lease_holder_;
  Time lease_retry_at_;
  Time changes_at_ = Time::max();
  bool record_is_observed_ = false;
  bool waits_for_window_ = false;  // All that is left waits for the schedule.
  bool finished_ = false;
  bool destroyed_ = false;
  bool is_not_ours_ = false;
};

}  // namespace

ClusterOutcome reconcile_cluster(const Ports& ports, const ReconcileRequest& request,
                                 const std::string& cluster, const ClusterRecord* stored) {
  return ClusterReconciler(ports, request, cluster, stored).run();
}

}  // namespace repool::apply
