#include "apply/dispatch/commit_admission.hpp"

#include <algorithm>

#include "diff/diff.hpp"

namespace repool::apply {
namespace {

// It is the clusters that a commit changes which may have something against it.
constexpr Duration retry_if_changed = 1min;
constexpr Duration retry_if_unchanged = 5s;

}  // namespace

CommitAdmission::CommitAdmission(const Revision& revision, Time now)
    : desired_(*revision.desired),
      source_revision_(revision.source_revision),
      recorded_(revision.recorded),
      observed_{.target = target_of(source_revision_)},
      opened_(now),
      unasked_(diff::cluster_names(desired_, recorded_)) {
  for (const auto& name : unasked_) awaited_[name] = {now, retry_if_unchanged};
  for (const auto& entry : revision.unchanged) unchanged_.insert(entry.first);
  if (unasked_.size() < 2) return;
  for (const auto& plan : diff::plan(desired_, recorded_, observed_).clusters) {
    if (has_steps(plan) || is_refused(plan)) awaited_.at(plan.name).retry = retry_if_changed;
  }
}

void CommitAdmission::note_silent_since(const std::string& cluster, Time since) {
  if (const auto found = awaited_.find(cluster); found != awaited_.end())
    found->second.since = std::min(found->second.since, since);
}

void CommitAdmission::cast(const std::string& cluster, ClusterReport report) {
  awaited_.erase(cluster);
  has_reports_ = true;
  if (report.observation) observed_.clusters[cluster] = std::move(*report.observation);
  if (!report.recorded) return;
  recorded_.erase(cluster);
  recorded_.insert(report.recorded->extract(cluster));
}

Time CommitAdmission::closes() const {
  if (!has_reports_ && !awaited_.empty()) return Time::max();
  Time last = opened_;
  for (const auto& [name, awaited] : awaited_) last = std::max(last, awaited.since + awaited.retry);
  return last;
}

}  // namespace repool::apply
