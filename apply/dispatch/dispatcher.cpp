#include "apply/dispatch/dispatcher.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "apply/dispatch/cluster_worker.hpp"
#include "apply/dispatch/commit_status_publisher.hpp"
#include "diff/diff.hpp"

namespace repool::apply {
namespace {

constexpr Duration longest_nap = 10s;
// A run that has been recalled is mostly gone by then. One in a long step is looked at from beside it.
constexpr Duration time_to_return = 2s;

std::set<std::string> clusters_of(const Revision& revision) {
  auto names = diff::cluster_names(revision.desired.value_or(Desired()), revision.recorded);
  for (const auto& [name, blocker] : revision.refusals) names.insert(name);
  return names;
}

class Dispatcher {
 public:
  Dispatcher(const DispatcherDeps& deps, const DispatcherOptions& terms)
      : deps_(deps),
        options_(terms),
        task_runner_(deps.executor),
        reader_(deps, terms, task_runner_, [this] { take_reading(); }),
        publisher_(deps, terms, task_runner_),
        admission_backoff_(first_backoff, 5min, terms.seed + 2) {}

  Outcome run() {
    while (turn()) deps_.executor.wait_until(next_turn_);
    if (fault_) std::rethrow_exception(fault_);
    const bool lacks_reading = !reader_.revision() || is_any_owed_a_run();
    if (!options_.watch && reader_.failure() && lacks_reading && !deps_.clock.stop_requested())
      std::rethrow_exception(reader_.failure());
    auto sum = outcome();
    // A stop between two commits must not hide how the first one went.
    for (const auto& [name, worker] : workers_) {
      if (sum.unfinished && worker.last_record()) sum.records.try_emplace(name, *worker.last_record());
    }
    return sum;
  }

 private:
  Time now() const { return deps_.clock.now(); }
  void turn_by(Time moment) { next_turn_ = std::min(next_turn_, moment); }
  bool is_stopping() const { return fault_ || deps_.clock.stop_requested(); }
  bool is_any_owed_a_run() const {
    return std::ranges::any_of(workers_, [](const auto& entry) { return entry.second.is_owed_a_run(); });
  }
  // Whether it begins anything but what the present commit has yet to get.
  bool goes_on() const {
    return now() < options_.deadline && (options_.watch || admission_ || is_any_owed_a_run());
  }

  // Returns whether there will be another.
  bool turn() {
    next_turn_ = now() + longest_nap;
    try {
      task_runner_.collect();
      if (!is_stopping()) start_what_is_due();
      deps_.metrics_state.edit([&](MetricValues& metric_values) { metric_values.last_turn = now(); });
      options_.on_turn();
    } catch (const std::exception&) {
      // Such as no thread to be had. The tasks refer to this object, so they have to end first.
      if (!fault_) fault_ = std::current_exception();
      for (auto& [name, worker] : workers_) worker.recall();
    }
    if (!task_runner_.all_done()) return true;
    return !is_stopping() && goes_on() && (options_.watch || !reader_.failure());
  }

  void start_what_is_due() {
    tend_admission();
    const bool repeats = goes_on();
    Time wanted = options_.watch && !accepted_ && !admission_ ? next_admission_ : Time::max();
    for (auto& [name, worker] : workers_) {
      turn_by(worker.tend(repeats));
      wanted = std::min(wanted, worker.needs_reading());
    }
    if (repeats || reader_.readings_begun() == 0) turn_by(reader_.tend(wanted));
    if (now() < options_.deadline) turn_by(options_.deadline);
    if (options_.announces && repeats && !commit_.empty())
      turn_by(publisher_.tend(commit_, state_of(outcome())));
  }

  void take_reading() {
    if (is_stopping()) return;
    const auto& revision = *reader_.revision();
    const bool has_new_login = std::exchange(login_, revision.login) != revision.login;
    if (std::exchange(commit_, revision.source_revision.commit) != revision.source_revision.commit)
      begin_afresh();
    keep_workers(clusters_of(revision));
    for (auto& [name, worker] : workers_) {
      worker.refresh();
      if (has_new_login) worker.renew_login();
    }
    if (!revision.desired) return refuse_as_a_whole(revision);
    if (std::exchange(invalid_, false)) next_admission_ = {};
    if (accepted_) {
      for (const auto& name : clusters_of(revision)) workers_.at(name).go_ahead();
    } else if (!admission_ && now() >= next_admission_) {
      admission_.emplace(revision, now());
      ++admission_number_;
    }
  }

  void begin_afresh() {
    for (auto& [name, worker] : workers_) worker.begin_afresh();
    admission_.reset();
    admission_backoff_.reset();
    next_admission_ = {};
    accepted_ = false;
    show_refused(false);
  }

  void keep_workers(const std::set<std::string>& names) {
    for (const auto& name : names) workers_.try_emplace(name, name, deps_, options_, task_runner_, reader_);
    std::erase_if(workers_, [&](const auto& entry) {
      const ClusterWorker& worker = entry.second;
      if (names.contains(entry.first) || worker.is_running() || worker.looking_since() || admission_)
        return false;
      if (worker.was_destroyed() && !options_.watch) destroyed_.insert(entry.first);
      deps_.metrics_state.edit(
          [&](MetricValues& metric_values) { metric_values.clusters.erase(entry.first); });
      return true;
    });
  }

  void refuse_as_a_whole(const Revision& revision) {
    invalid_ = true;
    accepted_ = false;
    admission_.reset();
    next_admission_ = Time::max();
    show_refused(true);
    for (auto& [name, worker] : workers_) {
      const auto blocker = revision.refusals.find(name);
      blocker == revision.refusals.end() ? stay_if_unchanged(name, worker) : worker.refuse({blocker->second});
    }
  }

  void stay_if_unchanged(const std::string& name, ClusterWorker& worker) const {
    const auto& unchanged = reader_.revision()->unchanged;
    unchanged.contains(name) ? worker.go_ahead(unchanged.at(name)) : worker.stand_by();
  }

  void tend_admission() {
    if (!admission_) return;
    const Time ask_all_at = admission_->opened() + time_to_return;
    for (const auto& name : std::set(admission_->unasked())) {
      auto& worker = workers_.at(name);
      if (worker.looking_since()) {
        admission_->note_silent_since(name, *worker.looking_since());
      } else if (worker.is_running() && now() < ask_all_at) {
        turn_by(ask_all_at);
      } else {
        worker.observe([this, name, number = admission_number_](ClusterReport report) {
          if (admission_ && number == admission_number_) admission_->cast(name, std::move(report));
        });
        admission_->note_asked(name);
      }
    }
    if (now() < admission_->closes()) return turn_by(admission_->closes());
    carry_out(admission_->admission_result());
    admission_.reset();
  }

  void carry_out(const AdmissionResult& admission_result) {
    accepted_ = !admission_result.refused;
    show_refused(admission_result.refused);
    // What refuses it may be fixed in a cluster, with no new commit.
    next_admission_ = options_.watch ? now() + admission_backoff_.next() : Time::max();
    for (auto& [name, worker] : workers_) {
      if (admission_result.going_ahead.contains(name)) {
        worker.go_ahead();
      } else if (admission_result.refusals.contains(name)) {
        worker.refuse(admission_result.refusals.at(name));
      } else if (admission_result.staying.contains(name)) {
        stay_if_unchanged(name, worker);
      } else {
        worker.stand_by();
      }
    }
  }

  void show_refused(bool refused) {
    deps_.metrics_state.edit([&](MetricValues& metric_values) { metric_values.refused = refused; });
  }

  Outcome outcome() const {
    Outcome sum{.destroyed = destroyed_, .unfinished = commit_.empty() || admission_.has_value()};
    sum.invalid = invalid_;
    for (const auto& [name, worker] : workers_) {
      const auto& result = worker.result();
      if (worker.was_destroyed()) sum.destroyed.insert(name);
      if (result && result->record) sum.records[name] = *result->record;
      sum.unfinished |= result ? !result->finished : worker.is_owed_a_run() || worker.is_running();
    }
    return sum;
  }

  const DispatcherDeps& deps_;
  const DispatcherOptions& options_;
  TaskRunner task_runner_;
  SourcePoller reader_;
  CommitStatusPublisher publisher_;
  std::map<std::string, ClusterWorker> workers_;
  std::set<std::string> destroyed_;  // Those that have no worker any more.
  Time next_turn_;
  std::exception_ptr fault_;

  std::string commit_;
  int login_ = 0;
  bool invalid_ = false;
  bool accepted_ = false;
  std::optional<CommitAdmission> admission_;
  std::uint64_t admission_number_ = 0;
  Backoff admission_backoff_;
  Time next_admission_ = Time::max();
};

}  // namespace

Outcome dispatch(const DispatcherDeps& deps, const DispatcherOptions& terms) {
  return Dispatcher(deps, terms).run();
}

}  // namespace repool::apply
