#include "apply/dispatch/commit_admission.hpp"

#include <algorithm>

#include "diff/diff.hpp"

namespace repool::apply {
namespace {

// It is the clusters that a commit changes which may have something against it.
constexpr Duration patience_if_changed = 1min;
constexpr Duration patience_if_unchanged = 5s;

}  // namespace

Ballot::Ballot(const Revision& revision, Time now)
    : desired_(*revision.desired),
      origin_(revision.origin),
      recorded_(revision.recorded),
      observed_{.target = target_of(origin_)},
      opened_(now),
      unasked_(diff::cluster_names(desired_, recorded_)) {
  for (const auto& name : unasked_) awaited_[name] = {now, patience_if_unchanged};
  for (const auto& entry : revision.unchanged) unchanged_.insert(entry.first);
  if (unasked_.size() < 2) return;
  for (const auto& plan : diff::plan(desired_, recorded_, observed_).clusters) {
    if (!plan.steps.empty() || is_refused(plan)) awaited_.at(plan.name).patience = patience_if_changed;
  }
}

void Ballot::note_silent_since(const std::string& cluster, Time since) {
  if (const auto found = awaited_.find(cluster); found != awaited_.end())
    found->second.since = std::min(found->second.since, since);
}

void Ballot::cast(const std::string& cluster, Vote vote) {
  awaited_.erase(cluster);
  has_votes_ = true;
  if (vote.observation) observed_.clusters[cluster] = std::move(*vote.observation);
  if (!vote.recorded) return;
  recorded_.erase(cluster);
  recorded_.insert(vote.recorded->extract(cluster));
}

Time Ballot::closes() const {
  if (!has_votes_ && !awaited_.empty()) return Time::max();
  Time last = opened_;
  for (const auto& [name, awaited] : awaited_) last = std::max(last, awaited.since + awaited.patience);
  return last;
}

}  // namespace repool::apply
