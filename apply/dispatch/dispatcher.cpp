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
  Dispatcher(const Desk& desk, const Terms& terms)
      : desk_(desk),
        terms_(terms),
        errands_(desk.crew),
        reader_(desk, terms, errands_, [this] { take_reading(); }),
        announcer_(desk, terms, errands_),
        ballot_backoff_(5min, terms.seed + 2) {}

  Outcome run() {
    while (turn()) desk_.crew.wait_until(next_turn_);
    if (fault_) std::rethrow_exception(fault_);
    const bool lacks_reading = !reader_.revision() || is_any_owed_a_run();
    if (!terms_.watch && reader_.failure() && lacks_reading && !desk_.clock.stop_requested())
      std::rethrow_exception(reader_.failure());
    auto sum = outcome();
    // A stop between two commits must not hide how the first one went.
    for (const auto& [name, lane] : lanes_) {
      if (sum.unfinished && lane.last_record()) sum.records.try_emplace(name, *lane.last_record());
    }
    return sum;
  }

 private:
  Time now() const { return desk_.clock.now(); }
  void turn_by(Time moment) { next_turn_ = std::min(next_turn_, moment); }
  bool is_stopping() const { return fault_ || desk_.clock.stop_requested(); }
  bool is_any_owed_a_run() const {
    return std::ranges::any_of(lanes_, [](const auto& entry) { return entry.second.is_owed_a_run(); });
  }
  // Whether it begins anything but what the present commit has yet to get.
  bool goes_on() const { return now() < terms_.deadline && (terms_.watch || ballot_ || is_any_owed_a_run()); }

  // Returns whether there will be another.
  bool turn() {
    next_turn_ = now() + longest_nap;
    try {
      errands_.collect();
      if (!is_stopping()) start_what_is_due();
      desk_.scoreboard.edit([&](Scores& scores) { scores.last_turn = now(); });
      terms_.on_turn();
    } catch (const std::exception&) {
      // Such as no thread to be had. The errands refer to this object, so they have to end first.
      if (!fault_) fault_ = std::current_exception();
      for (auto& [name, lane] : lanes_) lane.recall();
    }
    if (!errands_.all_done()) return true;
    return !is_stopping() && goes_on() && (terms_.watch || !reader_.failure());
  }

  void start_what_is_due() {
    tend_ballot();
    const bool repeats = goes_on();
    Time wanted = terms_.watch && !accepted_ && !ballot_ ? next_ballot_ : Time::max();
    for (auto& [name, lane] : lanes_) {
      turn_by(lane.tend(repeats));
      wanted = std::min(wanted, lane.needs_reading());
    }
    if (repeats || reader_.readings_begun() == 0) turn_by(reader_.tend(wanted));
    if (now() < terms_.deadline) turn_by(terms_.deadline);
    if (terms_.announces && repeats && !commit_.empty())
      turn_by(announcer_.tend(commit_, state_of(outcome())));
  }

  void take_reading() {
    if (is_stopping()) return;
    const auto& revision = *reader_.revision();
    const bool has_new_login = std::exchange(login_, revision.login) != revision.login;
    if (std::exchange(commit_, revision.origin.commit) != revision.origin.commit) begin_afresh();
    keep_lanes(clusters_of(revision));
    for (auto& [name, lane] : lanes_) {
      lane.refresh();
      if (has_new_login) lane.renew_login();
    }
    if (!revision.desired) return refuse_as_a_whole(revision);
    if (std::exchange(invalid_, false)) next_ballot_ = {};
    if (accepted_) {
      for (const auto& name : clusters_of(revision)) lanes_.at(name).go_ahead();
    } else if (!ballot_ && now() >= next_ballot_) {
      ballot_.emplace(revision, now());
      ++ballot_number_;
    }
  }

  void begin_afresh() {
    for (auto& [name, lane] : lanes_) lane.begin_afresh();
    ballot_.reset();
    ballot_backoff_.reset();
    next_ballot_ = {};
    accepted_ = false;
    show_refused(false);
  }

  void keep_lanes(const std::set<std::string>& names) {
    for (const auto& name : names) lanes_.try_emplace(name, name, desk_, terms_, errands_, reader_);
    std::erase_if(lanes_, [&](const auto& entry) {
      const Lane& lane = entry.second;
      if (names.contains(entry.first) || lane.is_running() || lane.looking_since() || ballot_) return false;
      if (lane.was_destroyed() && !terms_.watch) destroyed_.insert(entry.first);
      desk_.scoreboard.edit([&](Scores& scores) { scores.clusters.erase(entry.first); });
      return true;
    });
  }

  void refuse_as_a_whole(const Revision& revision) {
    invalid_ = true;
    accepted_ = false;
    ballot_.reset();
    next_ballot_ = Time::max();
    show_refused(true);
    for (auto& [name, lane] : lanes_) {
      const auto blocker = revision.refusals.find(name);
      blocker == revision.refusals.end() ? stay_if_unchanged(name, lane) : lane.refuse({blocker->second});
    }
  }

  void stay_if_unchanged(const std::string& name, Lane& lane) const {
    const auto& unchanged = reader_.revision()->unchanged;
    unchanged.contains(name) ? lane.go_ahead(unchanged.at(name)) : lane.stand_by();
  }

  void tend_ballot() {
    if (!ballot_) return;
    const Time ask_all_at = ballot_->opened() + time_to_return;
    for (const auto& name : std::set(ballot_->unasked())) {
      auto& lane = lanes_.at(name);
      if (lane.looking_since()) {
        ballot_->note_silent_since(name, *lane.looking_since());
      } else if (lane.is_running() && now() < ask_all_at) {
        turn_by(ask_all_at);
      } else {
        lane.look([this, name, number = ballot_number_](Vote vote) {
          if (ballot_ && number == ballot_number_) ballot_->cast(name, std::move(vote));
        });
        ballot_->note_asked(name);
      }
    }
    if (now() < ballot_->closes()) return turn_by(ballot_->closes());
    carry_out(ballot_->ruling());
    ballot_.reset();
  }

  void carry_out(const Ruling& ruling) {
    accepted_ = !ruling.refused;
    show_refused(ruling.refused);
    // What refuses it may be mended in a cluster, with no new commit.
    next_ballot_ = terms_.watch ? now() + ballot_backoff_.next() : Time::max();
    for (auto& [name, lane] : lanes_) {
      if (ruling.going_ahead.contains(name)) {
        lane.go_ahead();
      } else if (ruling.refusals.contains(name)) {
        lane.refuse(ruling.refusals.at(name));
      } else if (ruling.staying.contains(name)) {
        stay_if_unchanged(name, lane);
      } else {
        lane.stand_by();
      }
    }
  }

  void show_refused(bool refused) {
    desk_.scoreboard.edit([&](Scores& scores) { scores.refused = refused; });
  }

  Outcome outcome() const {
    Outcome sum{.destroyed = destroyed_, .unfinished = commit_.empty() || ballot_.has_value()};
    sum.invalid = invalid_;
    for (const auto& [name, lane] : lanes_) {
      const auto& result = lane.result();
      if (lane.was_destroyed()) sum.destroyed.insert(name);
      if (result && result->record) sum.records[name] = *result->record;
      sum.unfinished |= result ? !result->finished : lane.is_owed_a_run() || lane.is_running();
    }
    return sum;
  }

  const Desk& desk_;
  const Terms& terms_;
  Errands errands_;
  SourceReader reader_;
  Announcer announcer_;
  std::map<std::string, Lane> lanes_;
  std::set<std::string> destroyed_;  // Those that have no lane any more.
  Time next_turn_;
  std::exception_ptr fault_;

  std::string commit_;
  int login_ = 0;
  bool invalid_ = false;
  bool accepted_ = false;
  std::optional<Ballot> ballot_;
  std::uint64_t ballot_number_ = 0;
  Backoff ballot_backoff_;
  Time next_ballot_ = Time::max();
};

}  // namespace

Outcome dispatch(const Desk& desk, const Terms& terms) { return Dispatcher(desk, terms).run(); }

}  // namespace repool::apply
