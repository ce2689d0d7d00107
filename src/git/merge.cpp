#include "git/merge.hpp"

#include <map>
#include <set>

namespace repool::git {
namespace {

using IndexHandle = Handle<git_index, git_index_free>;

// libgit2 holds every path of a merge in memory, and a small commit can name one subtree many times.
class PathCounter {
 public:
  explicit PathCounter(const Store& store) : store_(store) {}

  std::size_t count(const git_oid& oid, int depth = 0) {
    constexpr std::size_t most_paths = 1'000'000;
    constexpr int deepest = 200;
    if (depth > deepest) throw Error("its folders are nested too deeply");
    auto& paths = known_[to_id(oid)];
    if (paths != 0) return paths;
    const auto tree = store_.tree(oid);
    for (std::size_t index = 0; index < git_tree_entrycount(tree.get()); ++index) {
      const auto* entry = git_tree_entry_byindex(tree.get(), index);
      const bool is_folder = git_tree_entry_type(entry) == GIT_OBJECT_TREE;
      paths += 1 + (is_folder ? count(*git_tree_entry_id(entry), depth + 1) : 0);
      if (paths > most_paths)
        throw Error("a commit with more than a million files and folders is not merged");
    }
    return paths;
  }

 private:
  const Store& store_;
  std::map<std::string, std::size_t> known_;
};

std::string common_ancestor(const Store& store, const std::string& head, const std::string& base) {
  if (head == base) return head;
  const auto ours = to_oid(base);
  const auto theirs = to_oid(head);
  git_oid ancestor{};
  const int result = git_merge_base(&ancestor, store.get(), &ours, &theirs);
  const auto* error = git_error_last();
  // A missing commit gives the same result, but another class of error.
  if (result == GIT_ENOTFOUND && error != nullptr && error->klass == GIT_ERROR_MERGE)
    throw Error("they share no history; check that the base is the right branch");
  check_git(result);
  return to_id(ancestor);
}

std::vector<std::string> conflicting_paths(const IndexHandle& index) {
  std::set<std::string> paths;
  for (std::size_t position = 0; position < git_index_entrycount(index.get()); ++position) {
    const auto* entry = git_index_get_byindex(index.get(), position);
    if (git_index_entry_is_conflict(entry) != 0) paths.insert(entry->path);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

MergedTree merge_in_memory(const Store& store, const std::string& head, const std::string& base) {
  const auto ancestor = common_ancestor(store, head, base);
  if (ancestor == head) return {.tree = store.tree_of(base)};
  if (ancestor == base) return {.tree = store.tree_of(head)};
  PathCounter counter(store);
  for (const auto& id : {head, base, ancestor}) counter.count(store.tree_of(id));

  // libgit2 has no driver that runs a program, and a bare store has no .gitattributes to choose one with.
  git_merge_options options = GIT_MERGE_OPTIONS_INIT;
  options.flags = GIT_MERGE_FIND_RENAMES | GIT_MERGE_SKIP_REUC;
  options.target_limit = 1000;
  store.write_to_memory();
  const auto index = make_handle<IndexHandle>(git_merge_commits, store.get(), store.commit(base).get(),
                                              store.commit(head).get(), &options);
  MergedTree merged{.conflicts = conflicting_paths(index)};
  if (merged.conflicts.empty()) check_git(git_index_write_tree_to(&merged.tree, index.get(), store.get()));
  return merged;
}

}  // namespace repool::git
