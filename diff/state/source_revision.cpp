#include "diff/state/source_revision.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"
#include "model/workload.hpp"

namespace repool::diff {
namespace {

// What --move-from has to name. It changes with the move, so a flag that is left in a job allows no second
// one.
std::string commit_to_move_from(const ClusterRecord& record, const Lineage& lineage) {
  return lineage.applied_commit.empty() ? record.observed_commit : lineage.applied_commit;
}

bool names_commit(const SourceRevision& source_revision, const std::string& commit) {
  return std::ranges::any_of(source_revision.move_from,
                             [&](const std::string& id) { return commit.starts_with(id); });
}

std::string move_flag(const ClusterRecord& record, const Lineage& lineage) {
  return "--move-from " + shell_word(commit_to_move_from(record, lineage).substr(0, 12));
}

// A wider or a narrower path is the same source if it reads the same documents.
bool is_same_path(const SourceRevision& source_revision, const ClusterRecord& record,
                  const Lineage& lineage) {
  const auto& recorded = record.source_path;
  if (recorded.empty() || recorded == source_revision.path) return true;
  if (is_within(recorded, source_revision.path))
    return lineage.manifest_file.empty() || is_within(lineage.manifest_file, recorded);
  return is_within(source_revision.path, recorded) && covers_applied_files(source_revision.path, lineage);
}

Risk wrong_path(const SourceRevision& source_revision, const ClusterRecord& record, const Lineage& lineage) {
  const auto& found_in = lineage.manifest_file.empty() ? source_revision.path : lineage.manifest_file;
  return {
      risk_name("WrongPath"), Severity::Blocker,
      fmt::format("cluster {} was applied from the path {}, and this run reads it from {}.", record.name,
                  record.source_path,
                  is_within(record.source_path, source_revision.path) ? found_in : source_revision.path),
      fmt::format("If this is a copy, give its cluster another name. Otherwise give --path={}; or, to move "
                  "the cluster here, stop the runs of that path and reconcile once with {}.",
                  shell_word(record.source_path), move_flag(record, lineage))};
}

Risk wrong_branch(const SourceRevision& source_revision, const ClusterRecord& record,
                  const Lineage& lineage) {
  return {
      risk_name("WrongBranch"), Severity::Blocker,
      fmt::format("cluster {} follows the branch {}, so it is not reconciled from {}.", record.name,
                  lineage.branch, source_revision.branch),
      fmt::format(
          "Merge the change, and give --ref={}. If this branch is another environment, give its "
          "cluster another name. To move the cluster to this branch, stop the runs on its present branch and "
          "reconcile once with {}.",
          shell_word(lineage.branch), move_flag(record, lineage))};
}

Risk older_commit(const SourceRevision& source_revision, const ClusterRecord& record,
                  const Lineage& lineage) {
  const auto* relation = lineage.ancestry == Ancestry::Older ? "is older than"
                         : lineage.ancestry == Ancestry::Apart
                             ? "is older than, or does not descend from,"
                             : "cannot be traced, in this shallow clone, to";
  const auto* first_step =
      lineage.ancestry == Ancestry::Unknown
          ? "Run `git fetch --unshallow` in the clone, or give --repo the full repository."
          : "Use a commit that has the applied one in its history, and undo a change with `git revert`.";
  return {risk_name("OlderCommit"), Severity::Blocker,
          fmt::format("commit {:.7} {} {:.7}, which cluster {} has applied.", source_revision.commit,
                      relation, lineage.applied_commit, record.name),
          fmt::format("{} If the history was rewritten on purpose, read the plan and reconcile once with {}.",
                      first_step, move_flag(record, lineage))};
}

bool is_own_branch(const SourceRevision& source_revision, const ClusterRecord& record) {
  return !source_revision.branch.empty() && source_revision.branch == record.source_branch;
}

}  // namespace

Lineage lineage_of(const SourceRevision& source_revision, const ClusterRecord& record) {
  if (source_revision.ask_git) return source_revision.ask_git(record);
  return {.applied_commit = applied_commit_of(record), .branch = record.source_branch};
}

bool covers_applied_files(const std::string& path, const Lineage& lineage) {
  return !lineage.applied_files.empty() &&
         std::ranges::all_of(lineage.applied_files,
                             [&](const std::string& file) { return is_within(file, path); });
}

bool has_owner(const ClusterRecord& record) { return !record.nodes.empty() || !record.providers.empty(); }

std::string applied_commit_of(const ClusterRecord& record) {
  const bool is_untold = record.phase == Phase::Refused || record.phase == Phase::Failed;
  return !record.applied_commit.empty() || is_untold ? record.applied_commit : record.observed_commit;
}

bool is_told_to_move(const SourceRevision& source_revision, const ClusterRecord& record) {
  return !source_revision.move_from.empty() &&
         names_commit(source_revision, commit_to_move_from(record, lineage_of(source_revision, record)));
}

std::optional<Risk> source_refusal(const SourceRevision& source_revision, const ClusterRecord* record) {
  if (record == nullptr || !has_owner(*record) || is_told_to_move(source_revision, *record))
    return std::nullopt;
  const auto lineage = lineage_of(source_revision, *record);
  if (!is_same_path(source_revision, *record, lineage)) return wrong_path(source_revision, *record, lineage);
  if (!source_revision.branch.empty() && !lineage.branch.empty() && source_revision.branch != lineage.branch)
    return wrong_branch(source_revision, *record, lineage);
  if (lineage.ancestry != Ancestry::Descends) return older_commit(source_revision, *record, lineage);
  return std::nullopt;
}

std::optional<Risk> source_risk_in_plan(const SourceRevision& source_revision, const ClusterRecord* record) {
  auto risk = source_refusal(source_revision, record);
  if (!risk || risk->name == risk_name("WrongPath")) return risk;
  const bool goes_back =
      risk->name == risk_name("OlderCommit") &&
      (is_own_branch(source_revision, *record) ||
       (source_revision.branch.empty() && lineage_of(source_revision, *record).ancestry == Ancestry::Older));
  if (!goes_back) risk->severity = Severity::Warning;
  return risk;
}

bool may_record_refusal(const SourceRevision& source_revision, const ClusterRecord* record) {
  if (source_revision.status_is_elsewhere) return false;
  const auto risk = source_refusal(source_revision, record);
  return !risk || (risk->name == risk_name("OlderCommit") && is_own_branch(source_revision, *record));
}

void follow(ClusterRecord& record, const SourceRevision& source_revision) {
  record.applied_commit = source_revision.commit;
  record.source_path = source_revision.path;
  if (!source_revision.branch.empty()) record.source_branch = source_revision.branch;
}

}  // namespace repool::diff
