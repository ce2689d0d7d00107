#include "apply/dispatch/commit_state.hpp"

#include <algorithm>
#include <string_view>

namespace repool::apply {
namespace {

bool waits_for(const ClusterRecord& record, std::string_view reason) {
  return std::ranges::count(record.waits, reason, &Wait::reason) > 0;
}

bool awaits_only_the_mode(const Recorded& records) {
  bool found = false;
  for (const auto& [name, record] : records) {
    if (record.phase == Phase::Converged) continue;
    if (!waits_for(record, wait_reasons::checks_only)) return false;
    found = true;
  }
  return found;
}

}  // namespace

CommitState state_of(const Outcome& outcome) {
  const auto any = [&](Phase phase) {
    return std::ranges::any_of(outcome.records,
                               [&](const auto& entry) { return entry.second.phase == phase; });
  };
  if (any(Phase::Failed)) return CommitState::Failed;
  if (outcome.invalid || any(Phase::Refused)) return CommitState::Refused;
  if (awaits_only_the_mode(outcome.records)) return CommitState::CheckedOnly;
  if (std::ranges::any_of(outcome.records,
                          [](const auto& entry) { return find_stop(entry.second.waits) != nullptr; }))
    return CommitState::Stopped;
  return outcome.unfinished ? CommitState::Unfinished : CommitState::Converged;
}

}  // namespace repool::apply
