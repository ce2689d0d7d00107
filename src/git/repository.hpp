// A remote Git repository, read through a local cache.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "git/signers.hpp"
#include "model/ancestry.hpp"
#include "model/source_file.hpp"
#include "model/time.hpp"

namespace repool::git {

struct RemoteOptions {
  std::string url;                  // A path, or a file, HTTP(S), SSH or scp-like URL.
  std::filesystem::path cache_dir;  // Empty: cache_directory() / "git".

  // HTTP(S). These win over a login in the URL. White space around the token is dropped.
  std::string username;
  std::string token;
  std::filesystem::path ca_file;  // Empty: the system's authorities.

  // SSH. Empty: as the user's agent and ssh configuration say.
  std::filesystem::path ssh_key;
  std::filesystem::path known_hosts;

  Duration timeout = 30s;  // For a stretch in which the remote is silent.
  // Cuts short `fetch`, `has_moved` and, while no lease is held, a status store's `read`; they throw
  // Unavailable. Leases and status writes go on, but from then on they give a silent remote only a few
  // seconds.
  std::stop_token stop;
};

struct Commit {
  std::string id;
  std::string author;  // "Name <email>"
  std::string subject;
  // That by which it was fetched. Empty for a tag, an ID or a detached HEAD; the full name of any other ref.
  std::string branch;
  bool operator==(const Commit& other) const { return id == other.id; }
};

// What merging one commit into another would give.
struct Merge {
  std::vector<SourceFile> files;       // Empty if there is a conflict.
  std::vector<std::string> conflicts;  // Every conflicting path in the repository, sorted.
};

class Remote;

// May be used from several threads. Calls throw Unavailable for what may pass, and Error for the rest.
class Repository {
 public:
  // Checks the options, and asks nobody.
  explicit Repository(const RemoteOptions& options);

  // The commit that `ref` names on the remote now. That is a branch, a tag, a full ref name, a commit ID of
  // seven digits or more, or empty for the remote's default branch. The cache never answers in its place.
  Commit fetch(const std::string& ref);
  // Whether `fetch(ref)` would now give another commit. Only lists the remote's refs.
  bool has_moved(const std::string& ref, const Commit& commit);

  // The commit with this full ID, if the cache has it or some branch or tag still holds it.
  std::optional<Commit> find(const std::string& id);
  // The tip of this branch, or of the default one for an empty name, if there is one.
  std::optional<Commit> find_branch(const std::string& branch);
  // How the commit stands to the one with this ID. It goes by parents, never by dates.
  Ancestry ancestry(const Commit& commit, const std::string& other);

  // The file at `path`, or the source files in and below that folder, sorted by their path from the
  // repository's root. Throws if there is no such path.
  std::vector<SourceFile> read_files(const Commit& commit, const std::string& path);
  // Every file in and below `folder`, whatever its name, sorted by its path from that folder. No path leads
  // out of it. A symbolic link, a submodule, a file in Git LFS and one over 16 MiB each have a `problem`.
  // Throws if there is no such folder, or if it holds more than 10,000 entries or 64 MiB.
  std::vector<SourceFile> read_tree(const Commit& commit, const std::string& folder);
  // Whether there is anything at `path`. A broken link or a submodule counts, so that `read_files` tells of
  // it.
  bool has_path(const Commit& commit, const std::string& path);
  // The ID of the file or folder that `path` leads to. Empty if it leads nowhere.
  std::string id_at(const Commit& commit, const std::string& path);
  // As `read_files`, after a three-way merge in memory that follows renames. No merge driver, filter or hook
  // runs, and the result is not stored. Throws if the two commits share no history.
  Merge read_merged(const Commit& head, const Commit& base, const std::string& path);
  // The file that `name` leads to from the folder that the file `from` really is in. One that is missing, or
  // outside the repository, has a `problem`.
  SourceFile read_named(const Commit& commit, const std::string& from, const std::string& name);
  // The same in a merge that `read_merged` has found free of conflicts.
  SourceFile read_named_merged(const Commit& head, const Commit& base, const std::string& from,
                               const std::string& name);

  // Whether one of `signers` signed the commit. Throws if that cannot be found out, as without the program.
  Verification verify(const Commit& commit, const Signers& signers);

  // The URL without its login.
  std::string display_url() const;

  // For the rest of this folder.
  const std::shared_ptr<Remote>& remote() const { return remote_; }

 private:
  std::shared_ptr<Remote> remote_;
};

// If `url` is a local checkout with a work tree and a remote named origin, the URL of that remote. It may
// hold a login, so it is for RemoteOptions::url alone; show Repository::display_url.
std::optional<std::string> upstream_of(const std::string& url);

// A repository on this host.
struct LocalRepository {
  enum class StatusBranch { Pushed, Copied, Untold };

  bool has_work_tree = false;
  std::string remote;      // "origin", or else the name of its first remote. Empty if it is no clone.
  std::string remote_url;  // As `upstream_of` gives it. Empty if repool cannot use it,
  std::string shown_url;   // and this is without its login.
  StatusBranch status_branch = StatusBranch::Untold;  // How that came to be there, as its reflog tells.
};

// Nothing unless `url` is a path or a file URL. Asks nobody.
std::optional<LocalRepository> inspect_local(const std::string& url);

// One spelling for each path in a repository: "./x/", "/x" and "y/../x" are "x", and the root is ".". Throws
// if it leads out of the repository.
std::string normalise_path(std::string_view path);

}  // namespace repool::git
