// What Git says of the commits that clusters have applied, as seen from one commit. Each answer is kept.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "diff/state/source_revision.hpp"
#include "git/repository.hpp"
#include "manifest/load.hpp"

namespace repool::cli {

// Throws if the commit has nothing at `path`.
manifest::Loaded load_commit(git::Repository& repository, const git::Commit& commit, const std::string& path);

// May be used from several threads. Calls throw if the repository does not answer.
class AppliedCommits {
 public:
  struct Applied {
    git::Commit commit;
    manifest::Loaded loaded;
  };

  struct Viewpoint {
    std::vector<git::Commit> tips;  // The commit; or the base of a merge, and then its head.
    std::string path;
    StringMap manifest_files;  // By cluster.
  };

  AppliedCommits(git::Repository repository, git::RemoteOptions remote, Viewpoint viewpoint)
      : repository_(std::move(repository)), remote_(std::move(remote)), viewpoint_(std::move(viewpoint)) {}

  diff::Lineage lineage_of(const ClusterRecord& record);
  // Empty if it is not known.
  std::string id_of(const ClusterRecord& record);
  // With the manifests as they were read then. Null if the repository no longer has that commit.
  const Applied* read(const ClusterRecord& record);

 private:
  std::string search_history(const ClusterRecord& record);
  const Applied* read_at(const std::string& id, const std::string& path);
  Ancestry ancestry_from(const std::string& applied);
  Ancestry trace(const git::Commit& commit, const std::string& other);
  const std::optional<git::Commit>& tip_of(const std::string& branch);
  bool branch_holds(const std::string& branch, const std::string& id);
  std::string guess_branch(const ClusterRecord& record, const std::string& applied);

  git::Repository repository_;
  git::RemoteOptions remote_;
  Viewpoint viewpoint_;

  using Key = std::pair<std::string, std::string>;
  std::recursive_mutex mutex_;
  std::map<Key, std::string> found_in_history_;             // By cluster and observed commit.
  std::map<Key, std::optional<Applied>> applied_;           // By commit and path.
  std::map<Key, Ancestry> ancestries_;                      // By both commits.
  std::map<std::string, std::optional<git::Commit>> tips_;  // By branch.
};

}  // namespace repool::cli
