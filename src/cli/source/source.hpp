// The repository that SOURCE names: its manifests and its status.
#pragma once

#include <memory>
#include <optional>

#include "apply/pass/reconcile_request.hpp"
#include "cli/common/options.hpp"
#include "cli/source/applied_commits.hpp"
#include "manifest/load.hpp"

namespace repool::cli {

// One commit's manifests, and the records of their clusters.
struct Checkout {
  git::Commit commit;
  apply::SourceRevision origin;
  manifest::Loaded loaded;
  Recorded recorded;
  std::shared_ptr<AppliedCommits> applied;
  std::vector<ClusterRecord> of_other_branches;  // Left out of `recorded`, though they are of this path.
};

// With the token read.
git::RemoteOptions remote_of(const SourceOptions& options, const std::stop_token& stop = {});

class Source {
 public:
  Source(const Options& options, const git::RemoteOptions& remote);

  git::Commit fetch() { return repository_.fetch(options_.ref); }
  // Narrowed to --cluster.
  Checkout check_out(const git::Commit& commit);
  // For a commit whose files are not to be read: it has no manifests.
  Checkout check_out_records(const git::Commit& commit);
  // With the files of its merge into `base` in place of the commit's own, and not yet narrowed.
  Checkout check_out(const git::Commit& commit, const git::Commit& base,
                     const std::vector<SourceFile>& files);
  // The manifests alone. Throws if the commit has nothing at --path.
  manifest::Loaded load(const git::Commit& commit);
  bool has_moved(const git::Commit& commit) { return repository_.has_moved(options_.ref, commit); }
  // The records under --path, of any branch, or that of --cluster, whatever the manifests say now.
  Recorded records();
  // Why runs in this repository do not keep out those in another, if that is so.
  std::optional<Risk> check_for_clone(const Checkout& checkout);
  Recorded records_at_origin() const;
  // A sentence for each of the cluster's modules whose folder is in none of these commits.
  std::vector<std::string> missing_modules(const ClusterSpec* cluster,
                                           const std::vector<git::Commit>& commits);
  std::string url() const { return repository_.display_url(); }
  const std::string& path() const { return path_; }
  git::Repository& repository() { return repository_; }
  apply::StatusStore& status_store() { return *status_store_; }

 private:
  // `tips` are as in AppliedCommits::Viewpoint.
  Checkout with_records(const std::vector<git::Commit>& tips, manifest::Loaded loaded);
  void note_cut_off_files(const git::Commit& commit, const std::set<std::string>& files,
                          manifest::Layout& layout);
  void keep_chosen_cluster(Recorded& records) const;

  const SourceOptions& options_;
  git::RemoteOptions remote_;
  std::string path_;
  std::string sandbox_id_;
  git::Repository repository_;
  std::unique_ptr<apply::StatusStore> status_store_;
};

}  // namespace repool::cli
