#include "apply/reconcile/cluster_reconciler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/drain/moved_workloads.hpp"
#include "apply/nodes/create.hpp"
#include "apply/nodes/data_check.hpp"
#include "apply/nodes/data_recorder.hpp"
#include "apply/nodes/delete.hpp"
#include "apply/nodes/drain_and_delete.hpp"
#include "apply/nodes/in_place.hpp"
#include "apply/nodes/restart.hpp"
#include "apply/pass/event_recorder.hpp"
#include "apply/pass/observer.hpp"
#include "apply/pass/outage_retry.hpp"
#include "apply/pass/rate_limiter.hpp"
#include "apply/pass/wait_log.hpp"
#include "apply/reconcile/orphan_check.hpp"
#include "apply/reconcile/preflight_reader.hpp"
#include "apply/reconcile/provider_gc.hpp"
#include "apply/reconcile/supersede_check.hpp"
#include "apply/reconcile/window_wait.hpp"
#include "apply/status/acceptances.hpp"
#include "apply/status/conditions.hpp"
#include "apply/status/status_writer.hpp"
#include "diff/diff.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/state/records.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

// Watches set the pace. These bound what no watch shows.
constexpr Duration longest_sleep = 10s;
constexpr Duration lease_retry = 1s;
constexpr Duration resident_lease_retry = 15s;
constexpr Duration restart_retry = 2s;

class ClusterReconciler {
 public:
  ClusterReconciler(const Ports& ports, const ReconcileRequest& request, const std::string& name,
                    const ClusterRecord* stored)
      : ports_(ports),
        request_(request),
        name_(name),
        spec_(diff::find_spec(request.desired, name)),
        policy_(spec_ == nullptr ? Policy() : spec_->policy),
        observer_(ports),
        status_(ports, request.source_revision, name, stored),
        provider_gc_(ports, status_, spec_),
        source_(request, ports.clock),
        log_(ports.reporter, name),
        gates_(policy_.gates, false),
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
            finished_ && destroyed_};
  }

 private:
  Time now() const { return ports_.clock.now(); }
  const ClusterObservation& observation() const { return observed_.observation; }
  bool has_observed() const { return !plan_.name.empty(); }
  Time cluster_now() const { return observed_.api ? observed_.api->now() : now(); }
  bool is_applied() const { return !is_refused(plan_) && !plan_.checks_only; }

  bool only_status_left() const {
    if (!plan_.creates_only) return !is_applied() || (!has_work(plan_) && !gates_.has_work() && !moved_wait_);
    return std::ranges::none_of(plan_.steps, [](const Step& step) {
      return step.action() == Action::CreateNode && (!step.hold || step.hold->reason != wait_reasons::queued);
    });
  }
  Work ready_now() const {
    auto work = ready_work(plan_, observation());
    work.gates = gates_.has_work();
    if (observed_.api && spec_ != nullptr && !plan_.schedule.suspended)
      work.unmarked = data_recorder_.unmarked(observation().nodes);
    return work;
  }
  bool must_end() const {
    return source_.has_moved() || ports_.clock.stop_requested() || now() >= request_.deadline;
  }

  // After a lost status, a run that fails may be the only one to have seen that there are servers to destroy.
  void remember_providers() {
    if (spec_ == nullptr || observer_.last_listed().empty()) return;
    auto record = record_or_blank(status_.current(), name_);
    record.providers.merge(diff::providers_to_record(*spec_, target_of(request_.source_revision)));
    status_.set(std::move(record));
  }

  void loop() {
    OutageRetry retry(ports_.reporter, name_);
    RateLimiter rate_limiter;
    do {
      const Time began = now();
      // What is down from the start is reported at once. A watch looks too often for every blip to count.
      const Time gives_up_at = has_observed() || request_.resident ? request_.deadline : began;
      const Time next = retry.attempt(ports_.clock, gives_up_at, [&] { return take_pass(); });
      if (finished_) return;
      request_.on_pass(status_.current(), lease_holder_.has_value());
      if (!must_end())
        rate_limiter.wait(ports_.clock, began, std::min({next, now() + longest_sleep, request_.deadline}));
    } while (!must_end());
    record_unfinished();
  }

  // Whether it added to the observation what the plan shows to be needed.
  bool learn_more(Cluster& api) {
    return preflight_reader_.extend(api, plan_, observed_.observation) ||
           (is_applied() && local_data_.extend(api, ports_.hosts, plan_, policy_, observed_.observation));
  }

  void observe() {
    observed_ = observer_.observe({name_, spec_, status_.current()});
    const diff::ClusterInput input{name_, request_.desired, status_.current(), observation(),
                                   target_of(request_.source_revision)};
    do {
      plan_ = diff::plan_cluster(input);
    } while (observed_.api && learn_more(*observed_.api));
    if (is_applied() && spec_ != nullptr && observed_.api)
      gates_.observe(*observed_.api, observation().nodes, paused_in_place(plan_));
    // Nothing of a commit that is refused, or only checked, may pass for applied.
    auto record = is_applied() || plan_.creates_only || (!is_refused(plan_) && !has_work(plan_))
                      ? diff::updated_record(input, plan_)
                      : record_or_blank(input.record, name_);
    if (observed_.api && spec_ != nullptr) data_recorder_.update(*observed_.api, observation(), record);
    if (!is_refused(plan_)) diff::follow(record, request_.source_revision);
    record.risks = plan_.risks;
    record.updates = plan_.updates;
    record.suspended = plan_.schedule.suspended;
    if (is_applied()) {
      record.acceptances = acceptances_for(record, input.record, request_.source_revision);
      record.gates = gates_.records(record.gates);
    }
    follow_moved_workloads(record);
    status_.set(std::move(record));
    record_is_observed_ = true;
  }

  void follow_moved_workloads(ClusterRecord& record) {
    moved_wait_.reset();
    if (!is_applied()) return;
    update_moved_workloads(status_.current(), plan_, observation().nodes, record);
    drain_memory_.moved = record.moved_workloads;
    drain_memory_.is_revert = std::ranges::any_of(plan_.steps, is_superseded);
    if (has_work(plan_)) return;
    if (observed_.api && spec_ != nullptr)
      moved_wait_ = moved_workloads_wait(*observed_.api, observation().nodes, drain_memory_, policy_.drain);
    if (!moved_wait_) record.moved_workloads.clear();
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

  // Returns when the next pass is due.
  Time take_pass() {
    if (gives_way_to_stored_source()) return now();
    try {
      observe();
    } catch (const ApiRestarting& restart) {
      log_.update({{.reason = wait_reasons::host_busy, .message = restart.what()}}, false, now());
      return now() + restart_retry;
    }
    if (only_status_left()) return conclude();
    const auto work = ready_now();
    if (!work.empty() && status_.lease() == nullptr) return take_lease();
    if (source_.check(!work.empty())) return now();
    if (status_.lease() != nullptr) provider_gc_.after_earlier_runs(plan_);
    // Those may have taken minutes.
    if (has_closed_by(plan_, cluster_now())) return now();

    Pass pass(
        observed_.api.get(), ports_.clock, status_.lease(), ports_.reporter, name_,
        [&](const std::string& what) { status_.add_action(what); }, &event_recorder_);
    if (!work.empty()) act(pass, work);
    step_waits_ = pass.waits();
    const bool awaits_operator = describe(work.empty(), status_.changed_within(status_interval));
    if (!status_.is_stored() && (awaits_operator || now() >= status_.due_at())) {
      if (status_.lease() == nullptr) return take_lease();
      status_.store();
    }
    if (status_.is_stored() &&
        (waits_for_window_ || (request_.resident && source_.has_rested() && event_recorder_.has_told_all())))
      status_.free_lease();
    finished_ = waits_for_window_ && !request_.resident &&
                pass.on_runner_clock(awaited_window(plan_).value_or(Time::max())) >= request_.deadline;
    return std::min({pass.next_observation(), pass.on_runner_clock(plan_.changes_at.value_or(Time::max())),
                     log_.next_due(), observer_.expires(),
                     status_.is_stored() ? Time::max() : status_.due_at()});
  }

  Time take_lease() {
    if (now() < lease_retry_at_) return lease_retry_at_;
    record_is_observed_ = false;
    const auto earlier_holder = std::exchange(lease_holder_, status_.take_lease());
    // Whatever was seen before may be another run's doing, and for a newer commit.
    observer_.forget();
    gates_.forget();
    if (!lease_holder_) {
      ports_.machines.forget();
      source_.ask_next_time();
      return take_pass();
    }
    source_.check(false);
    if (!earlier_holder || earlier_holder->name != lease_holder_->name) log_.add(lease_wait(*lease_holder_));
    lease_retry_at_ = now() + (request_.resident ? resident_lease_retry : lease_retry);
    return lease_retry_at_;
  }

  void act(Pass& pass, const Work& work) {
    if (!is_announced(work, status_.stored(), *status_.current(), request_.source_revision)) {
      status_.set_phase(Phase::Progressing, remaining_steps(plan_), {});
      status_.store();
    }
    // The other actions refer to Nodes as they were before these edits.
    if (!work.unmarked.empty()) return data_recorder_.mark(pass, work.unmarked);
    if (std::ranges::any_of(work.edits, &NodeEdit::uncordons)) drain_memory_.reopened = pass.now();
    if (!work.edits.empty()) return make_edits(pass, work.edits);

    ports_.hosts.set_context({name_, spec_, status_.current()});
    const ActionContext context(ports_, observer_, observed_, plan_, backups_, gates_);
    repair_mesh(pass, context, work);
    if (!pass.has_changed()) restart_nodes(pass, context, work.restarts);
    if (pass.has_changed()) return;
    ports_.reporter.show(name_, node_progress(plan_, step_waits_));
    auto joining = delete_undrained(pass, context, work.deletions, policy_, [&] {
      status_.mark_dismantled();
      status_.store();
    });
    joining.insert(joining.end(), work.creations.begin(), work.creations.end());
    create_nodes(pass, context, joining);
    drain_memory_.deleted_nodes.clear();
    for (const auto& step : plan_.steps) {
      if (outlasts_node(step)) drain_memory_.deleted_nodes.push_back(diff::deleted_node(step));
    }
    // Those may have taken long, and a drain goes on only from a fresh look.
    if (!pass.has_changed()) drain_and_remove(pass, context, work.drains, policy_, drain_memory_);
    for (const auto& action : work.in_place) {
      if (!pass.has_changed()) maintain_in_place(pass, context, action, policy_.drain, drain_memory_);
    }
    if (!pass.has_changed()) gates_.tend(pass);
    status_.set_gates(gates_.records(status_.current()->gates));
    status_.set_moved_workloads(drain_memory_.moved);
  }

  // Sets the phase of a cluster that is not converged. Returns whether only locks or the schedule remain.
  bool describe(bool idle, bool moving) {
    auto waits = all_waits(plan_);
    for (const auto& wait : step_waits_) {
      const auto is_its_step = [&](const Step& step) { return !step.hold && step.node.name == wait.node; };
      if (wait.reason != wait_reasons::gate && std::ranges::any_of(plan_.steps, is_its_step))
        waits.push_back(wait);
    }
    for (auto& wait : gates_.waits()) waits.push_back(std::move(wait));
    if (moved_wait_) waits.push_back(*moved_wait_);
    if (lease_holder_ && !idle) waits.insert(waits.begin(), lease_wait(*lease_holder_));
    log_.update(waits, idle, now());
    ports_.reporter.show(name_, node_progress(plan_, step_waits_));

    if (status_.lease() != nullptr && observed_.api)
      event_recorder_.tell_waits(*observed_.api, observation().nodes, waits, cluster_now());

    auto notice = idle ? window_notice(plan_, waits) : std::nullopt;
    waits_for_window_ = notice.has_value();
    if (idle && !notice) notice = operator_notice(waits);
    status_.set_next_window(awaited_window(plan_));
    std::erase_if(waits, [](const Wait& wait) { return wait.reason == wait_reasons::queued; });
    const auto standing = is_refused(plan_) ? Phase::Refused : Phase::Waiting;
    const bool is_stopped = find_stop(waits) != nullptr;
    const auto progress = (is_stopped ? "stopped on a broken workload, with " : "") + remaining_steps(plan_);
    status_.set_phase(moving && !notice && !is_stopped ? Phase::Progressing : standing,
                      notice.value_or(progress), std::move(waits));
    return notice.has_value();
  }

  Time conclude() {
    const bool gone = is_applied() && spec_ == nullptr;
    if (is_refused(plan_)) {
      status_.set_phase(Phase::Refused, refusal_message, {});
    } else if (plan_.checks_only && has_work(plan_)) {
      status_.set_phase(Phase::Waiting, checked_message(plan_), plan_.waits);
    } else if (gone) {
      status_.mark_dismantled();
      status_.set_phase(Phase::Converged, "the cluster is destroyed", {});
    } else {
      status_.set_phase(Phase::Converged,
                        counted(status_.current()->nodes.size(), "node") + ", as the manifest asks", {});
    }
    if (gone ? status_.stored() != nullptr
             : !status_.is_stored() || provider_gc_.has_retired_provider(plan_)) {
      if (status_.lease() == nullptr) return take_lease();
      if (source_.check(false)) return now();
      provider_gc_.conclude(plan_);
    }
    destroyed_ = gone && status_.stored() != nullptr;
    gone ? status_.erase() : status_.store();
    finished_ = true;
    return now();
  }

  void record_unfinished() {
    try {
      observe();
    } catch (const Unavailable&) {
      // The last look has to do, unless the record has been read anew since.
      if (!record_is_observed_) return;
    }
    // A stop would cut the tidying short.
    const bool can_conclude =
        only_status_left() && !(provider_gc_.applies_to(plan_) && ports_.clock.stop_requested());
    if (can_conclude && status_.lease() != nullptr && !source_.has_moved()) {
      conclude();
      if (finished_) return;
    }
    describe(!only_status_left() && ready_now().empty(), false);
    if (status_.lease() != nullptr) return status_.store();
    if (!source_.has_moved() && !lease_holder_) status_.store_if_free();
  }

  const Ports& ports_;
  const ReconcileRequest& request_;
  const std::string& name_;
  const ClusterSpec* spec_;
  Policy policy_;
  Observer observer_;
  StatusWriter status_;
  ProviderGc provider_gc_;
  SupersedeCheck source_;
  WaitLog log_;
  GateRunner gates_;
  EventRecorder event_recorder_;
  PreflightReader preflight_reader_;
  DrainMemory drain_memory_;
  BackupMemory backups_;
  LocalDataSurvey local_data_;
  DataRecorder data_recorder_;

  ObservedCluster observed_;
  ClusterPlan plan_;
  std::vector<Wait> step_waits_;  // Of the steps that the last pass took.
  std::optional<Wait> moved_wait_;
  std::optional<LeaseHolder> lease_holder_;
  Time lease_retry_at_;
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
