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
bool still_work(const Ports& ports, const Assignment& work, const std::string& cluster,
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

Lane::Lane(std::string cluster, const Desk& desk, const Terms& terms, Errands& errands,
           const SourceReader& reader)
    : name_(std::move(cluster)),
      desk_(desk),
      terms_(terms),
      errands_(errands),
      reader_(reader),
      backoff_(longest_backoff, terms.seed ^ std::hash<std::string>()(name_)) {}

void Lane::begin_afresh() {
  ++epoch_;
  recall();
  stand_by();
  result_.reset();
  backoff_.reset();
  due_ = {};
}

void Lane::renew_login() {
  recall();
  if (!urgent_) drop_ports();
}

void Lane::refresh() {
  const Time now = desk_.clock.now();
  const auto* record = find_record(reader_.revision()->recorded, name_);
  if (!is_running()) {
    if (record != nullptr && !result_ && !is_ahead_of_revision())
      desk_.scoreboard.edit(name_, [&](ClusterScore& score) { show_record(score, *record, now); });
    return;
  }
  if (now >= *running_since_ + longest_backoff) {
    // Whatever was wrong before this run has passed.
    result_.reset();
    backoff_.reset();
    told_.clear();
  }
  const bool progresses = record != nullptr && record->phase == Phase::Progressing;
  if (terms_.watch && !progresses && now >= *running_since_ + renewal_interval) recall();
}

void Lane::look(std::function<void(Vote)> on_vote) {
  const auto end = [this, epoch = epoch_, on_vote = std::move(on_vote)](Vote vote,
                                                                        std::shared_ptr<const Ports> ports) {
    looking_since_.reset();
    show_busy();
    drop_ports();
    ports_ = std::move(ports);
    if (epoch != epoch_ || (duty_ != Duty::None && !urgent_)) drop_ports();
    if (epoch == epoch_) on_vote(std::move(vote));
  };
  errands_.start(
      [end, name = name_, revision = reader_.revision(),
       reread = is_ahead_of_revision()]() -> Errands::Sequel {
        auto ports = revision->open();
        Vote vote;
        if (reread) vote.recorded = ports->journal.read();
        const auto* record = find_record(reread ? *vote.recorded : revision->recorded, name);
        vote.observation = look_at(*ports, *revision->desired, name, record, target_of(revision->origin));
        return [end, vote = std::move(vote), ports = std::move(ports)]() mutable {
          end(std::move(vote), std::move(ports));
        };
      },
      // The run meets the same failure, and records it.
      [end](const std::exception_ptr& /*failure*/) { end({}, nullptr); });
  looking_since_ = desk_.clock.now();
  show_busy();
}

void Lane::go_ahead(std::optional<Unchanged> stay_at) {
  const bool is_same_commit = stay_at_.has_value() == stay_at.has_value();
  stay_at_ = std::move(stay_at);
  if (std::exchange(duty_, Duty::Apply) == Duty::Apply) {
    if (is_same_commit) return;
    recall();
  }
  urgent_ = owed_ = true;
  result_.reset();
  backoff_.reset();
  due_ = {};
}

void Lane::refuse(std::vector<Risk> risks) {
  // Else each reading would give one run more to do, and it would not end.
  if (!terms_.watch && duty_ == Duty::None && risks == risks_ && (result_ || is_running())) return;
  if (duty_ == Duty::Apply) recall();
  if (duty_ == Duty::Apply || risks != risks_) due_ = {};
  duty_ = Duty::Refuse;
  risks_ = std::move(risks);
  urgent_ = owed_ = true;
  drop_ports();
}

void Lane::stand_by() {
  recall();
  duty_ = Duty::None;
  risks_.clear();
  urgent_ = owed_ = false;
  result_.reset();
  drop_ports();
}

bool Lane::wants_another_run() const {
  const bool failed = result_ && result_->record && result_->record->phase == Phase::Failed;
  return duty_ == Duty::Apply && !urgent_ && !is_running() && (terms_.watch || owed_ || failed);
}

Time Lane::needs_reading() const {
  if (!wants_another_run() || !is_ahead_of_revision()) return Time::max();
  return owed_ ? Time{} : due_;
}

Time Lane::tend(bool may_repeat) {
  if (duty_ == Duty::None || is_running()) return Time::max();
  // A look that hangs must not keep a refusal off the record.
  if (looking_since_ && duty_ == Duty::Apply) return Time::max();
  if (!urgent_ && (!may_repeat || !wants_another_run() || is_ahead_of_revision())) return Time::max();
  if (desk_.clock.now() < due_) return due_;
  start();
  return Time::max();
}

Assignment Lane::assignment() const {
  const auto& revision = *reader_.revision();
  Assignment own{stay_at_ ? *stay_at_->desired : *revision.desired,
                 stay_at_ ? stay_at_->origin : revision.origin, terms_.deadline, revision.has_moved};
  // Each run has a copy, so those of a fleet must not each hold the whole fleet.
  Recorded none;
  diff::keep_clusters([&](const std::string& cluster) { return cluster == name_; }, own.desired, none);
  own.desired.clusters.shrink_to_fit();
  own.resident = terms_.watch;
  own.is_recalled = [recalled = recalled_] { return recalled->load(); };
  own.on_pass = [&desk = desk_, name = name_](const ClusterRecord* record, bool lease_held) {
    const Time now = desk.clock.now();
    desk.scoreboard.edit(name, [&](ClusterScore& score) {
      score.busy_since = now;
      if (record == nullptr && !lease_held) return;
      show_record(score, record_or_blank(record, name), now, lease_held);
      if (score.phase == Phase::Waiting) score.last_success = now;
    });
  };
  return own;
}

void Lane::start() {
  recalled_ = std::make_shared<std::atomic<bool>>(false);
  const auto revision = reader_.revision();
  if (!urgent_ && desk_.clock.now() >= ports_opened_ + renewal_interval) drop_ports();
  const bool reuses = ports_ && !urgent_;
  if (!reuses) ports_opened_ = desk_.clock.now();
  auto work = duty_ == Duty::Apply ? std::optional(assignment()) : std::nullopt;
  errands_.start(
      [this, revision, reuses, epoch = epoch_, reread = is_ahead_of_revision(), work = std::move(work),
       risks = risks_, ports = std::move(ports_)]() mutable -> Errands::Sequel {
        if (!ports) ports = revision->open();
        const auto fresh = reread ? ports->journal.read() : Recorded();
        const auto* record = find_record(reread ? fresh : revision->recorded, name_);
        if (reuses && !still_work(*ports, *work, name_, record)) ports = revision->open();
        auto outcome =
            work ? reconcile_cluster(*ports, *work, name_, record)
                 : ClusterOutcome{.record = record_refusal(*ports, revision->origin, name_, record, risks),
                                  .finished = true};
        return [this, epoch, outcome = std::move(outcome), ports = std::move(ports)]() mutable {
          finish(epoch, outcome);
          keep_if_idle(std::move(ports));
        };
      },
      [this, revision, epoch = epoch_](const std::exception_ptr& failure) {
        const bool cut_short = desk_.clock.stop_requested();
        finish(epoch, cut_short ? ClusterOutcome() : failed_outcome(*revision, name_, message_of(failure)));
      });
  running_since_ = desk_.clock.now();
  urgent_ = false;
  if (duty_ == Duty::Refuse) duty_ = Duty::None;
  show_busy();
}

void Lane::finish(std::uint64_t epoch, const ClusterOutcome& outcome) {
  const Time now = desk_.clock.now();
  running_since_.reset();
  ended_in_ = reader_.readings_begun();
  destroyed_ = outcome.destroyed || (destroyed_ && !outcome.record);
  show_busy();
  desk_.scoreboard.edit(name_, [&](ClusterScore& score) {
    if (outcome.finished && !outcome.record) score.phase.reset();
    if (!outcome.record) return;
    show_record(score, *outcome.record, now);
    if (is_sound(*outcome.record)) score.last_success = now;
    if (outcome.record->phase == Phase::Failed) ++score.errors;
  });
  if (outcome.record || outcome.destroyed) last_record_ = outcome.record;
  if (terms_.watch && outcome.destroyed) desk_.reporter.note(name_, "destroyed");
  // A ruling that came meanwhile stands.
  if (epoch != epoch_ || urgent_) return;
  result_ = outcome;
  owed_ = duty_ == Duty::Apply && outcome.superseded;
  schedule(outcome);
  if (terms_.watch && outcome.record) tell(*outcome.record);
}

// New adapters would log in to every host, and set OpenTofu up, once in each interval.
void Lane::keep_if_idle(std::shared_ptr<const Ports> ports) {
  const bool idles = terms_.watch && duty_ == Duty::Apply && !*recalled_ && !ports_ && result_ &&
                     result_->record && result_->record->phase == Phase::Converged;
  if (idles) {
    ports_ = std::move(ports);
  } else {
    errands_.discard(std::move(ports));
  }
}

void Lane::schedule(const ClusterOutcome& outcome) {
  const Time now = desk_.clock.now();
  // A mirror that lags may say that the ref has moved, and then give the same commit, again and again.
  const bool is_amiss = (outcome.record && !is_sound(*outcome.record)) || (outcome.superseded && !*recalled_);
  if (is_amiss) {
    due_ = now + backoff_.next();
    return;
  }
  backoff_.reset();
  due_ = outcome.superseded ? now : now + terms_.interval;
}

void Lane::tell(const ClusterRecord& record) {
  const auto& revision = *reader_.revision();
  // The source has said why it refuses a commit as a whole.
  if (result_->superseded || (record.phase == Phase::Refused && !revision.desired)) return;
  const auto& commit = duty_ == Duty::Apply && stay_at_ ? stay_at_->origin.commit : revision.origin.commit;
  const auto text = fmt::format("{} at {:.7}: {}", to_string(record.phase), commit,
                                record.phase == Phase::Refused ? blockers_in_words(record) : record.message);
  // A repair ends in the same words as the rollout before it.
  const auto news = is_sound(record) ? text + format_time(record.last_change.value_or(Time{})) : text;
  if (std::exchange(told_, news) == news) return;
  if (is_sound(record)) return desk_.reporter.note(name_, text);
  desk_.reporter.warn(name_,
                      record.phase == Phase::Failed ? text + "; trying again, with growing pauses" : text);
}

void Lane::show_busy() {
  desk_.scoreboard.edit(name_, [&](ClusterScore& score) {
    if (!is_running() && !looking_since_) {
      score.busy_since.reset();
    } else if (!score.busy_since) {
      score.busy_since = desk_.clock.now();
    }
  });
}

}  // namespace repool::apply
