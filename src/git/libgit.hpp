// libgit2's handles and errors as C++. Only for this folder's sources.
#pragma once

#include <git2.h>

#include <memory>
#include <string>
#include <string_view>

#include "model/error.hpp"

namespace repool::git {

template <typename Type, void (*Free)(Type*)>
struct HandleDeleter {
  void operator()(Type* handle) const { Free(handle); }
};
template <typename Type, void (*Free)(Type*)>
using Handle = std::unique_ptr<Type, HandleDeleter<Type, Free>>;

using BlobHandle = Handle<git_blob, git_blob_free>;
using CommitHandle = Handle<git_commit, git_commit_free>;
using EntryHandle = Handle<git_tree_entry, git_tree_entry_free>;
using OdbHandle = Handle<git_odb, git_odb_free>;
using RepositoryHandle = Handle<git_repository, git_repository_free>;
using TreeHandle = Handle<git_tree, git_tree_free>;

// libgit2 failed on local objects or files. Starting from an empty cache may fix that.
class CacheDamaged : public Error {
 public:
  using Error::Error;
};

// Comes before any other use of libgit2. May be called again.
void start_libgit2();

// For a negative result, throws Unavailable if the protocol broke down, and else CacheDamaged.
void check_git(int result);

// Calls a libgit2 function whose first parameter receives a handle.
template <typename Owner, typename Function, typename... Arguments>
Owner make_handle(Function function, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check_git(function(&handle, arguments...));
  return Owner(handle);
}

git_oid to_oid(const std::string& id);
// Empty for the zero ID, which stands for "no such ref".
std::string to_id(const git_oid& oid);

// Null if there is nothing at `path`.
EntryHandle tree_entry(const TreeHandle& tree, const std::string& path);

bool is_valid_ref(const std::string& name);

}  // namespace repool::git
