// A bare repository of the cache, open for one operation on one thread. Its faults are CacheDamaged.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "git/libgit.hpp"

namespace repool::git {

// Where a store keeps the refs that are being written or pushed.
inline constexpr std::string_view draft_folder = "drafts";
// Where it keeps an empty file for each commit that was read as merged into another.
inline constexpr std::string_view proposal_folder = "proposals";

class Store {
 public:
  // Makes the repository if there is none.
  explicit Store(std::filesystem::path folder);

  git_repository* get() const { return repository_.get(); }
  const std::filesystem::path& folder() const { return folder_; }

  bool has(const std::string& id) const;
  // The full ID of the one object that starts so, if there is any. Throws if there are several.
  std::optional<std::string> complete(const std::string& prefix) const;
  git_object_t type_of(const git_oid& oid) const;
  std::size_t size_of(const git_oid& oid) const;
  // Looks through tags. Throws if it is a tree or a file.
  CommitHandle commit(const std::string& id) const;
  git_oid tree_of(const std::string& commit_id) const;
  TreeHandle tree(const git_oid& oid) const;
  std::string blob(const git_oid& oid) const;

  // From now on, objects that are written through this Store live only as long as it does.
  void write_to_memory() const;
  TreeHandle empty_tree() const;
  // `base` with one file written, or without it if there is no content.
  TreeHandle with_file(const TreeHandle& base, const std::string& path,
                       const std::optional<std::string>& content) const;
  // Returns its ID. Without a parent it starts a history.
  std::string write_commit(const TreeHandle& tree, const std::string& parent, std::string_view message) const;

  // A ref outside refs/, which no other operation sees. Returns its name, which is also its path.
  std::string draft_ref(const std::string& id) const;
  // Notes what a remote ref pointed at, so that the next download need only bring what is new.
  void remember(const std::string& ref, const std::string& id) const;
  // Notes a commit that may never become part of a branch. See Cache::empty_if_outgrown.
  void note_proposal(const std::string& id) const;

 private:
  std::filesystem::path folder_;
  RepositoryHandle repository_;
  OdbHandle objects_;
};

}  // namespace repool::git
