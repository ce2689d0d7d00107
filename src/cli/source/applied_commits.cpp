#include "cli/source/applied_commits.hpp"

#include <algorithm>

#include "cli/source/clone_check.hpp"
#include "git/status/history.hpp"

namespace repool::cli {
namespace {

template <typename Map, typename Find>
const typename Map::mapped_type& find_once(Map& known, const typename Map::key_type& key, Find find) {
  const auto found = known.find(key);
  return (found != known.end() ? found : known.emplace(key, find()).first)->second;
}

}  // namespace

manifest::Loaded load_commit(git::Repository& repository, const git::Commit& commit,
                             const std::string& path) {
  const auto read_named = [&](const std::string& from, const std::string& name) {
    return repository.read_named(commit, from, name);
  };
  return manifest::load(repository.read_files(commit, path), path, read_named);
}

diff::Lineage AppliedCommits::lineage_of(const ClusterRecord& record) {
  const std::lock_guard lock(mutex_);
  const auto& commit = viewpoint_.tips.front();
  diff::Lineage lineage{.applied_commit = id_of(record), .branch = record.source_branch};
  const auto& applied = lineage.applied_commit;
  if (!applied.empty()) lineage.ancestry = ancestry_from(applied);
  if (lineage.branch.empty() && !commit.branch.empty() && !applied.empty() && applied != commit.id)
    lineage.branch = guess_branch(record, applied);
  const auto file = viewpoint_.manifest_files.find(record.name);
  if (file != viewpoint_.manifest_files.end()) {
    lineage.manifest_file = file->second;
  } else if (commit.branch.empty() && !lineage.branch.empty()) {
    lineage.is_on_branch = branch_holds(lineage.branch, commit.id);
  }
  const auto* then = record.source_path == viewpoint_.path ? nullptr : read(record);
  if (then != nullptr && then->loaded.desired && then->loaded.layout.cluster_files.contains(record.name))
    lineage.applied_files = then->loaded.layout.cluster_files.at(record.name);
  return lineage;
}

std::string AppliedCommits::id_of(const ClusterRecord& record) {
  if (auto id = diff::applied_commit_of(record); !id.empty() || !diff::has_owner(record)) return id;
  const std::lock_guard lock(mutex_);
  return find_once(found_in_history_, {record.name, record.observed_commit},
                   [&] { return search_history(record); });
}

// A status that does not name its applied commit, and says Refused or Failed, has it only in an earlier
// version.
std::string AppliedCommits::search_history(const ClusterRecord& record) {
  constexpr std::size_t most_entries = 1000;
  for (const auto& entry : git::read_history(repository_, {record.sandbox, record.name, most_entries})) {
    if (!entry.run) continue;
    const auto phase = parse_phase(entry.run->outcome);
    if (!phase) break;
    if (phase != Phase::Refused && phase != Phase::Failed) return entry.run->source_commit;
  }
  return {};
}

const AppliedCommits::Applied* AppliedCommits::read(const ClusterRecord& record) {
  return read_at(id_of(record), record.source_path);
}

const AppliedCommits::Applied* AppliedCommits::read_at(const std::string& id, const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto& applied = find_once(applied_, {id, path}, [&]() -> std::optional<Applied> {
    const auto commit = repository_.find(id);
    if (!commit || !repository_.has_path(*commit, path)) return std::nullopt;
    return Applied{*commit, load_commit(repository_, *commit, path)};
  });
  return applied ? &*applied : nullptr;
}

Ancestry AppliedCommits::ancestry_from(const std::string& applied) {
  const auto descends = [&](const git::Commit& tip) { return trace(tip, applied) == Ancestry::Descends; };
  if (std::ranges::any_of(viewpoint_.tips, descends)) return Ancestry::Descends;
  return trace(viewpoint_.tips.front(), applied);
}

Ancestry AppliedCommits::trace(const git::Commit& commit, const std::string& other) {
  return find_once(ancestries_, {commit.id, other}, [&] {
    auto ancestry = repository_.ancestry(commit, other);
    // Only with the other commit at hand can an older one be told from another history.
    if (ancestry == Ancestry::Apart && repository_.find(other))
      ancestry = repository_.ancestry(commit, other);
    if (ancestry == Ancestry::Unknown)
      ask_origin(remote_, [&](git::Repository& origin) { ancestry = origin.ancestry(commit, other); });
    return ancestry;
  });
}

const std::optional<git::Commit>& AppliedCommits::tip_of(const std::string& branch) {
  return find_once(tips_, branch, [&] { return repository_.find_branch(branch); });
}

bool AppliedCommits::branch_holds(const std::string& branch, const std::string& id) {
  const auto& tip = tip_of(branch);
  return tip && trace(*tip, id) == Ancestry::Descends;
}

// A cluster learns its branch from the next run, but not from a branch that has only forked from the default
// one since. A checkout's default branch is whichever is checked out, so there the usual names come first.
std::string AppliedCommits::guess_branch(const ClusterRecord& record, const std::string& applied) {
  const auto& commit = viewpoint_.tips.front();
  const auto local = git::inspect_local(remote_.url);
  for (const std::string name : {"main", "master", ""}) {
    if (!name.empty() && !(local && local->has_work_tree)) continue;
    const auto& tip = tip_of(name);
    if (!tip) continue;
    if (tip->branch == commit.branch || !branch_holds(name, applied) || branch_holds(name, commit.id))
      return {};
    const auto* there = read_at(tip->id, record.source_path);
    return there != nullptr && there->loaded.layout.manifest_files.contains(record.name) ? tip->branch : "";
  }
  return {};
}

}  // namespace repool::cli
