#include "apply/dispatch/cluster_worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/pass/observer.hpp"
#include "diff/scope.hpp"
#include "diff/state/inventory.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

constexpr Duration longest_backoff = 10min;
// A run that waits is then begun anew, with the secrets and the records as they are by then.
constexpr Duration renewal_interval = 30min;

bool is_sound(const ClusterRecord& record) {
  return record.phase == Phase::Converged || record.phase == Phase::Waiting;
}

std::string blockers_in_words(const ClusterRecord& record) {
  std::vector<std::string> messages;
  for (const auto& risk : record.risks) {
    if (risk.severity == Severity::Blocker) messages.push_back(risk.message);
  }
  return join(messages, " ");
}

// Those of an earlier run may have a secret that has been replaced since.
bool still_work(const Ports& ports, const ReconcileRequest& work, const std::string& cluster,
                const ClusterRecord* record) {
  try {
    ports.machines.forget();
    Observer(ports).observe({cluster, diff::find_spec(work.desired, cluster), record});
    return true;
  } catch (const Error&) {
    return false;
  }
}

ClusterOutcome failed_outcome(const Revision& revision, const std::string& cluster, std::string message) {
  auto record = record_or_blank(find_record(revision.recorded, cluster), cluster);
  record.phase = Phase::Failed;
  record.message = std::move(message);
  record.waits.clear();
  return {std::move(record)};
}

}  // namespace

ClusterWorker::ClusterWorker(std::string cluster, const DispatcherDeps& deps, const DispatcherOptions& terms,
                             TaskRunner& task_runner, const SourcePoller& reader)
    : name_(std::move(cluster)),
      deps_(deps),
      options_(terms),
      task_runner_(task_runner),
      reader_(reader),
      backoff_(first_backoff, longest_backoff, terms.seed ^ std::hash<std::string>()(name_)) {}

void ClusterWorker::begin_afresh() {
  ++epoch_;
  recall();
  stand_by();
  result_.reset();
  backoff_.reset();
  due_ = {};
}

void ClusterWorker::renew_login() {
  recall();
  if (!urgent_) drop_ports();
}

void ClusterWorker::refresh() {
  const Time now = deps_.clock.now();
  const auto* record = find_record(reader_.revision()->recorded, name_);
  if (!is_running()) {
    if (record != nullptr && !result_ && !is_ahead_of_revision())
      deps_.metrics_state.edit(
          name_, [&](ClusterMetrics& cluster_metrics) { show_record(cluster_metrics, *record, now); });
    return;
  }
  if (now >= *running_since_ + longest_backoff) {
    // Whatever was wrong before this run has passed.
    result_.reset();
    backoff_.reset();
    told_.clear();
  }
  const bool progresses = record != nullptr && record->phase == Phase::Progressing;
  if (options_.watch && !progresses && now >= *running_since_ + renewal_interval) recall();
}

void ClusterWorker::observe(std::function<void(ClusterReport)> on_report) {
  const auto end = [this, epoch = epoch_, on_report = std::move(on_report)](
                       ClusterReport report, std::shared_ptr<const Ports> ports) {
    looking_since_.reset();
    show_busy();
    drop_ports();
    ports_ = std::move(ports);
    if (epoch != epoch_ || (goal_ != Goal::None && !urgent_)) drop_ports();
    if (epoch == epoch_) on_report(std::move(report));
  };
  task_runner_.start(
      [end, name = name_, revision = reader_.revision(),
       reread = is_ahead_of_revision()]() -> TaskRunner::Completion {
        auto ports = revision->open();
        ClusterReport report;
        if (reread) report.recorded = ports->status_store.read();
        const auto* record = find_record(reread ? *report.recorded : revision->recorded, name);
        report.observation =
            look_at(*ports, *revision->desired, name, record, target_of(revision->source_revision));
        return [end, report = std::move(report), ports = std::move(ports)]() mutable {
          end(std::move(report), std::move(ports));
        };
      },
      // The run meets the same failure, and records it.
      [end](const std::exception_ptr& /*failure*/) { end({}, nullptr); });
  looking_since_ = deps_.clock.now();
  show_busy();
}

void ClusterWorker::go_ahead(std::optional<Unchanged> stay_at) {
  const bool is_same_commit = stay_at_.has_value() == stay_at.has_value();
  stay_at_ = std::move(stay_at);
  if (std::exchange(goal_, Goal::Apply) == Goal::Apply) {
    if (is_same_commit) return;
    recall();
  }
  urgent_ = owed_ = true;
  result_.reset();
  backoff_.reset();
  due_ = {};
}

void ClusterWorker::refuse(std::vector<Risk> risks) {
  // Else each reading would give one run more to do, and it would not end.
  if (!options_.watch && goal_ == Goal::None && risks == risks_ && (result_ || is_running())) return;
  if (goal_ == Goal::Apply) recall();
  if (goal_ == Goal::Apply || risks != risks_) due_ = {};
  goal_ = Goal::Refuse;
  risks_ = std::move(risks);
  urgent_ = owed_ = true;
  drop_ports();
}

void ClusterWorker::stand_by() {
  recall();
  goal_ = Goal::None;
  risks_.clear();
  urgent_ = owed_ = false;
  result_.reset();
  drop_ports();
}

bool ClusterWorker::wants_another_run() const {
  const bool failed = result_ && result_->record && result_->record->phase == Phase::Failed;
  return goal_ == Goal::Apply && !urgent_ && !is_running() && (options_.watch || owed_ || failed);
}

Time ClusterWorker::needs_reading() const {
  if (!wants_another_run() || !is_ahead_of_revision()) return Time::max();
  return owed_ ? Time{} : due_;
}

Time ClusterWorker::tend(bool may_repeat) {
  if (goal_ == Goal::None || is_running()) return Time::max();
  // An observation that hangs must not keep a refusal off the record.
  if (looking_since_ && goal_ == Goal::Apply) return Time::max();
  if (!urgent_ && (!may_repeat || !wants_another_run() || is_ahead_of_revision())) return Time::max();
  if (deps_.clock.now() < due_) return due_;
  start();
  return Time::max();
}

ReconcileRequest ClusterWorker::request() const {
  const auto& revision = *reader_.revision();
  ReconcileRequest own{stay_at_ ? *stay_at_->desired : *revision.desired,
                       stay_at_ ? stay_at_->source_revision : revision.source_revision, options_.deadline,
                       revision.has_moved};
  // Each run has a copy, so those of a fleet must not each hold the whole fleet.
  Recorded none;
  diff::keep_clusters([&](const std::string& cluster) { return cluster == name_; }, own.desired, none);
  own.desired.clusters.shrink_to_fit();
  own.resident = options_.watch;
  own.is_recalled = [recalled = recalled_] { return recalled->load(); };
  own.on_pass = [&deps = deps_, name = name_](const ClusterRecord* record, bool lease_held) {
    const Time now = deps.clock.now();
    deps.metrics_state.edit(name, [&](ClusterMetrics& cluster_metrics) {
      cluster_metrics.busy_since = now;
      if (record == nullptr && !lease_held) return;
      show_record(cluster_metrics, record_or_blank(record, name), now, lease_held);
      if (cluster_metrics.phase == Phase::Waiting) cluster_metrics.last_success = now;
    });
  };
  return own;
}

void ClusterWorker::start() {
  recalled_ = std::make_shared<std::atomic<bool>>(false);
  const auto revision = reader_.revision();
  if (!urgent_ && deps_.clock.now() >= ports_opened_ + renewal_interval) drop_ports();
  const bool reuses = ports_ && !urgent_;
  if (!reuses) ports_opened_ = deps_.clock.now();
  auto work = goal_ == Goal::Apply ? std::optional(request()) : std::nullopt;
  task_runner_.start(
      [this, revision, reuses, epoch = epoch_, reread = is_ahead_of_revision(), work = std::move(work),
       risks = risks_, ports = std::move(ports_)]() mutable -> TaskRunner::Completion {
        if (!ports) ports = revision->open();
        const auto fresh = reread ? ports->status_store.read() : Recorded();
        const auto* record = find_record(reread ? fresh : revision->recorded, name_);
        if (reuses && !still_work(*ports, *work, name_, record)) ports = revision->open();
        auto outcome = work ? reconcile_cluster(*ports, *work, name_, record)
                            : ClusterOutcome{.record = record_refusal(*ports, revision->source_revision,
                                                                      name_, record, risks),
                                             .finished = true};
        return [this, epoch, outcome = std::move(outcome), ports = std::move(ports)]() mutable {
          finish(epoch, outcome);
          keep_if_idle(std::move(ports));
        };
      },
      [this, revision, epoch = epoch_](const std::exception_ptr& failure) {
        const bool cut_short = deps_.clock.stop_requested();
        finish(epoch, cut_short ? ClusterOutcome() : failed_outcome(*revision, name_, message_of(failure)));
      });
  running_since_ = deps_.clock.now();
  urgent_ = false;
  if (goal_ == Goal::Refuse) goal_ = Goal::None;
  show_busy();
}

void ClusterWorker::finish(std::uint64_t epoch, const ClusterOutcome& outcome) {
  const Time now = deps_.clock.now();
  running_since_.reset();
  ended_in_ = reader_.readings_begun();
  destroyed_ = outcome.destroyed || (destroyed_ && !outcome.record);
  show_busy();
  deps_.metrics_state.edit(name_, [&](ClusterMetrics& cluster_metrics) {
    if (outcome.finished && !outcome.record) cluster_metrics.phase.reset();
    if (!outcome.record) return;
    show_record(cluster_metrics, *outcome.record, now);
    if (is_sound(*outcome.record)) cluster_metrics.last_success = now;
    if (outcome.record->phase == Phase::Failed) ++cluster_metrics.errors;
  });
  if (outcome.record || outcome.destroyed) last_record_ = outcome.record;
  if (options_.watch && outcome.destroyed) deps_.reporter.note(name_, "destroyed");
  // An admission result that came meanwhile stands.
  if (epoch != epoch_ || urgent_) return;
  result_ = outcome;
  owed_ = goal_ == Goal::Apply && outcome.superseded;
  schedule(outcome);
  if (options_.watch && outcome.record) tell(*outcome.record);
}

// New adapters would log in to every host, and set OpenTofu up, once in each interval.
void ClusterWorker::keep_if_idle(std::shared_ptr<const Ports> ports) {
  const bool idles = options_.watch && goal_ == Goal::Apply && !*recalled_ && !ports_ && result_ &&
                     result_->record && result_->record->phase == Phase::Converged;
  if (idles) {
    ports_ = std::move(ports);
  } else {
    task_runner_.discard(std::move(ports));
  }
}

void ClusterWorker::schedule(const ClusterOutcome& outcome) {
  const Time now = deps_.clock.now();
  // A mirror that lags may say that the ref has moved, and then give the same commit, again and again.
  const bool is_amiss = (outcome.record && !is_sound(*outcome.record)) || (outcome.superseded && !*recalled_);
  if (is_amiss) {
    due_ = now + backoff_.next();
    return;
  }
  backoff_.reset();
  due_ = outcome.superseded ? now : std::min(now + options_.interval, outcome.changes_at);
}

void ClusterWorker::tell(const ClusterRecord& record) {
  const auto& revision = *reader_.revision();
  // The source has said why it refuses a commit as a whole.
  if (result_->superseded || (record.phase == Phase::Refused && !revision.desired)) return;
  const auto& commit =
      goal_ == Goal::Apply && stay_at_ ? stay_at_->source_revision.commit : revision.source_revision.commit;
  const auto text = fmt::format("{} at {:.7}: {}", to_string(record.phase), commit,
                                record.phase == Phase::Refused ? blockers_in_words(record) : record.message);
  // A repair ends in the same words as the rollout before it.
  const auto update = is_sound(record) ? text + format_time(record.last_change.value_or(Time{})) : text;
  if (std::exchange(told_, update) == update) return;
  if (is_sound(record)) return deps_.reporter.note(name_, text);
  deps_.reporter.warn(name_,
                      record.phase == Phase::Failed ? text + "; trying again, with growing pauses" : text);
}

void ClusterWorker::show_busy() {
  deps_.metrics_state.edit(name_, [&](ClusterMetrics& cluster_metrics) {
    if (!is_running() && !looking_since_) {
      cluster_metrics.busy_since.reset();
    } else if (!cluster_metrics.busy_since) {
      cluster_metrics.busy_since = deps_.clock.now();
    }
  });
}

}  // namespace repool::apply
