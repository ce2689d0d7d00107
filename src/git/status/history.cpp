#include "git/status/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "git/error_text.hpp"
#include "git/remote.hpp"
#include "git/status/commit_message.hpp"
#include "git/status_layout.hpp"
#include "git/store.hpp"
#include "status/status_file.hpp"

namespace repool::git {
namespace {

// All parents are followed, since `git pull` makes the runs' commits the second parent of its merge. Unlike
// libgit2's walker, it reads each commit once.
class CommitWalk {
 public:
  CommitWalk(const Store& store, const std::string& tip) : store_(store) { add(store.commit(tip)); }

  // Null after the last.
  CommitHandle next() {
    if (open_.empty()) return nullptr;
    auto commit = std::move(open_.extract(open_.begin()).mapped());
    for (unsigned index = 0; index < git_commit_parentcount(commit.get()); ++index) {
      const auto* id = git_commit_parent_id(commit.get(), index);
      if (seen_.insert(*id).second) add(make_handle<CommitHandle>(git_commit_lookup, store_.get(), id));
    }
    return commit;
  }

 private:
  struct ById {
    bool operator()(const git_oid& one, const git_oid& other) const { return git_oid_cmp(&one, &other) < 0; }
  };

  void add(CommitHandle commit) {
    const auto time = git_commit_time(commit.get());
    open_.emplace(time, std::move(commit));
  }

  const Store& store_;
  std::multimap<git_time_t, CommitHandle, std::greater<>> open_;
  std::set<git_oid, ById> seen_;
};

// The ID of each cluster's file.
using RecordFiles = std::map<std::string, git_oid>;

bool has_the_same(const RecordFiles& one, const RecordFiles& other, const std::string& cluster) {
  const auto first = one.find(cluster);
  const auto second = other.find(cluster);
  if (first == one.end() || second == other.end()) return (first == one.end()) == (second == other.end());
  return git_oid_equal(&first->second, &second->second) != 0;
}

// Another's commit may be dated so far off that it would not fit.
Time time_of(const git_commit* commit) {
  constexpr git_time_t year_2200 = 7'258'118'400;
  return Time(std::chrono::seconds(std::clamp<git_time_t>(git_commit_time(commit), 0, year_2200)));
}

class HistoryReader {
 public:
  HistoryReader(const Store& store, const HistoryQuery& query) : store_(store), query_(query) {}

  std::vector<HistoryEntry> read(const std::string& tip) && {
    CommitWalk walk(store_, tip);
    while (!is_full()) {
      const auto commit = walk.next();
      if (!commit) break;
      visit(commit.get());
    }
    return std::move(entries_);
  }

 private:
  bool is_full() const { return query_.limit > 0 && entries_.size() >= query_.limit; }

  bool is_left_out(std::string_view cluster) const {
    if (!query_.cluster.empty() && cluster != query_.cluster) return true;
    const auto known = included_.find(cluster);
    return known != included_.end() && !known->second;
  }

  void visit(git_commit* commit) {
    const std::string_view message = git_commit_message(commit);
    const auto subject = run_subject(message);
    // Reading trees takes many times as long as the walk.
    if (subject && (subject->in_sandbox == query_.sandbox_id.empty() || is_left_out(subject->cluster)))
      return;
    for (const auto& [cluster, file] : changed_by(commit)) {
      if (is_full() || !is_included(cluster, file)) continue;
      const auto* author = git_commit_author(commit);
      auto& entry = entries_.emplace_back(to_id(*git_commit_id(commit)), time_of(commit),
                                          fmt::format("{} <{}>", author->name, author->email), cluster);
      if (subject && subject->cluster == cluster) {
        read_run_message(message, *subject, entry);
      } else {
        entry.message = message.substr(0, message.find('\n'));
      }
    }
  }

  // The files that it has as none of its parents does. Of one that it deletes, a parent's version.
  RecordFiles changed_by(git_commit* commit) const {
    const auto own = files_of(commit);
    std::vector<RecordFiles> parents;
    auto changed = own;
    for (unsigned index = 0; index < git_commit_parentcount(commit); ++index) {
      parents.push_back(files_of(make_handle<CommitHandle>(git_commit_parent, commit, index).get()));
      changed.insert(parents.back().begin(), parents.back().end());
    }
    std::erase_if(changed, [&](const auto& file) {
      return std::ranges::any_of(
          parents, [&](const RecordFiles& parent) { return has_the_same(own, parent, file.first); });
    });
    return changed;
  }

  RecordFiles files_of(git_commit* commit) const {
    const auto found = tree_entry(store_.tree(*git_commit_tree_id(commit)), record_folder(query_.sandbox_id));
    if (!found || git_tree_entry_type(found.get()) != GIT_OBJECT_TREE) return {};
    const auto folder = store_.tree(*git_tree_entry_id(found.get()));
    RecordFiles files;
    for (std::size_t index = 0; index < git_tree_entrycount(folder.get()); ++index) {
      const auto* file = git_tree_entry_byindex(folder.get(), index);
      std::string_view name = git_tree_entry_name(file);
      if (git_tree_entry_type(file) != GIT_OBJECT_BLOB || !name.ends_with(record_suffix)) continue;
      name.remove_suffix(record_suffix.size());
      if (!is_left_out(name)) files.emplace_hint(files.end(), name, *git_tree_entry_id(file));
    }
    return files;
  }

  // The history is how one finds the commit that damaged a record, so such a one is shown.
  bool is_included(const std::string& cluster, const git_oid& file) {
    if (!query_.includes || included_.contains(cluster)) return !is_left_out(cluster);
    if (store_.size_of(file) > largest_record) return true;
    const auto content = store_.blob(file);
    try {
      const bool included = query_.includes(report::decode_record(content, cluster));
      return included_[cluster] = included;
    } catch (const Error&) {
      return true;
    }
  }

  const Store& store_;
  const HistoryQuery& query_;
  std::map<std::string, bool, std::less<>> included_;
  std::vector<HistoryEntry> entries_;
};

}  // namespace

std::vector<HistoryEntry> read_history(Repository& repository, const HistoryQuery& query) {
  const auto& remote = *repository.remote();
  std::vector<HistoryEntry> entries;
  with_activity("read the branch repool/status of " + remote.url(), [&] {
    const auto deadlines = remote.usual_deadlines();
    remote.status_cache().use(deadlines, [&](const Store& store) {
      const auto tip = remote.download(store, std::string(status_ref), deadlines);
      if (!tip.empty()) entries = HistoryReader(store, query).read(tip);
    });
  });
  return entries;
}

}  // namespace repool::git
