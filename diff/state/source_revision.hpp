// Where a commit comes from, and whether a cluster takes commits from there. A cluster follows one branch and
// one path, and only forwards.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/ancestry.hpp"
#include "model/record.hpp"

namespace repool::diff {

// What Git says of a commit and one cluster.
struct Lineage {
  std::string applied_commit;              // Empty if it is not known.
  Ancestry ancestry = Ancestry::Descends;  // Of the commit, from the applied one.
  std::string branch;                      // The one that the cluster follows. Empty if it is not known.
  bool is_on_branch = true;                // Whether that branch holds the commit.
  // These two are only needed where the path is not the recorded one.
  std::set<std::string> applied_files;  // Those that held its manifest and its policy.
  std::string manifest_file;            // The one that holds its manifest now, if any does.
};

struct SourceRevision {
  std::string commit;
  std::string author;
  std::string subject;
  std::string path;     // In the repository; "." for its root.
  std::string sandbox;  // The sandbox's ID; empty for real clusters.
  std::string branch;   // Empty for a tag, a commit ID or a detached HEAD.
  // The beginnings of commit IDs. The clusters that were last applied at these may be taken over.
  std::vector<std::string> move_from;
  bool status_is_elsewhere = false;  // The repository is a clone, to which nothing may be written.
  // May be called from any thread. Unset: the commit descends from every applied one.
  std::function<Lineage(const ClusterRecord&)> ask_git;
};

Lineage lineage_of(const SourceRevision& source_revision, const ClusterRecord& record);

// Whether all the files that held the cluster's documents are known to be there.
bool covers_applied_files(const std::string& path, const Lineage& lineage);

// A cluster for which nothing has been made belongs to no source yet.
bool has_owner(const ClusterRecord& record);
// A status without that field tells it only by its phase. Empty if it does not.
std::string applied_commit_of(const ClusterRecord& record);
bool is_told_to_move(const SourceRevision& source_revision, const ClusterRecord& record);

// Why the cluster does not take this commit, if it does not. `record` may be null.
std::optional<Risk> source_refusal(const SourceRevision& source_revision, const ClusterRecord* record);
// The same for a plan, which may be made of any branch: what only a merge lacks is a warning.
std::optional<Risk> source_risk_in_plan(const SourceRevision& source_revision, const ClusterRecord* record);
// The status tells how the cluster's own source stands, so no other source writes a refusal there.
bool may_record_refusal(const SourceRevision& source_revision, const ClusterRecord* record);

// For a commit that the cluster has accepted.
void follow(ClusterRecord& record, const SourceRevision& source_revision);

}  // namespace repool::diff
