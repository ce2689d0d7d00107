#include "cli/source/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/source/clone_check.hpp"
#include "diff/diff.hpp"
#include "diff/scope.hpp"
#include "git/status/status_store.hpp"
#include "model/workload.hpp"
#include "report/status_report.hpp"
#include "sandbox/client/sandbox.hpp"
#include "secrets/key_text.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

const git::RemoteOptions& with_url(const git::RemoteOptions& remote) {
  if (remote.url.empty()) throw Error("--repo is needed: the Git repository that holds the manifests");
  return remote;
}

}  // namespace

git::RemoteOptions remote_of(const SourceOptions& options, const std::stop_token& stop) {
  auto remote = options.remote;
  remote.token = options.token_file.empty() ? environment("REPOOL_GIT_TOKEN").value_or("")
                                            : secrets::read_token(options.token_file);
  remote.stop = stop;
  return remote;
}

Source::Source(const Options& options, const git::RemoteOptions& remote)
    : options_(options.source),
      remote_(remote),
      path_(git::normalise_path(options_.path)),
      sandbox_id_(options_.sandbox.empty() ? "" : sandbox::id(options_.sandbox)),
      repository_(with_url(remote)),
      status_store_(git::open_status_store(repository_, {.sandbox_id = sandbox_id_,
                                                         .lease_ttl = options.reconcile.lease_ttl,
                                                         .readme = report::status_readme})) {}

Checkout Source::check_out(const git::Commit& commit) {
  auto checkout = with_records({commit}, load(commit));
  auto& desired = checkout.loaded.desired;
  if (desired && !options_.cluster.empty()) diff::narrow_to(options_.cluster, *desired, checkout.recorded);
  keep_chosen_cluster(checkout.recorded);
  return checkout;
}

Checkout Source::check_out_records(const git::Commit& commit) {
  auto checkout = with_records({commit}, {});
  keep_chosen_cluster(checkout.recorded);
  return checkout;
}

Checkout Source::check_out(const git::Commit& commit, const git::Commit& base,
                           const std::vector<SourceFile>& files) {
  const auto read_named = [&](const std::string& from, const std::string& name) {
    return repository_.read_named_merged(commit, base, from, name);
  };
  return with_records({base, commit}, manifest::load(files, path_, read_named));
}

manifest::Loaded Source::load(const git::Commit& commit) { return load_commit(repository_, commit, path_); }

Checkout Source::with_records(const std::vector<git::Commit>& tips, manifest::Loaded loaded) {
  const auto& commit = tips.back();
  const auto applied = std::make_shared<AppliedCommits>(
      repository_, remote_, AppliedCommits::Viewpoint{tips, path_, loaded.layout.manifest_files});
  const apply::SourceRevision origin{
      .commit = commit.id,
      .author = commit.author,
      .subject = commit.subject,
      .path = path_,
      .sandbox = sandbox_id_,
      .branch = tips.front().branch,
      .move_from = options_.move_from,
      .ask_git = [applied](const ClusterRecord& record) { return applied->lineage_of(record); }};
  const auto all = status_store_->read();
  Checkout checkout{commit, origin, std::move(loaded), all, applied};
  auto& manifests = checkout.loaded;
  diff::keep_to_source(origin, manifests.desired ? *manifests.desired : manifests.despite_errors,
                       checkout.recorded);
  for (const auto& [name, record] : all) {
    if (!checkout.recorded.contains(name) && is_within(record.source_path, path_))
      checkout.of_other_branches.push_back(record);
  }
  std::set<std::string> former_files;
  for (const auto& [name, record] : checkout.recorded) {
    const auto* then =
        tips.size() == 1 && applied->id_of(record) == commit.id ? nullptr : applied->read(record);
    if (then != nullptr)
      former_files.insert(then->loaded.layout.own_files.begin(), then->loaded.layout.own_files.end());
  }
  note_cut_off_files(commit, former_files, manifests.layout);
  manifest::require_documents_in(former_files, manifests);
  return checkout;
}

// A folder that has become a dangling link or a submodule is not listed, so its files would pass for deleted.
void Source::note_cut_off_files(const git::Commit& commit, const std::set<std::string>& files,
                                manifest::Layout& layout) {
  for (const auto& file : files) {
    if (layout.own_files.contains(file) || !is_within(file, path_) || !repository_.has_path(commit, file) ||
        !repository_.id_at(commit, file).empty())
      continue;
    layout.skipped.try_emplace(
        file, manifest::Diagnostic{
                  .file = file,
                  .message = "cannot read this file: its folder is a dangling link or a submodule",
                  .hint = "It held a document of repool's before this change. Fix the link, or delete it."});
  }
}

void Source::keep_chosen_cluster(Recorded& records) const {
  if (!options_.cluster.empty())
    std::erase_if(records, [&](const auto& entry) { return entry.first != options_.cluster; });
}

Recorded Source::records() {
  auto records = status_store_->read();
  keep_chosen_cluster(records);
  Desired nothing;
  if (options_.cluster.empty()) diff::keep_to_source({.path = path_}, nothing, records);
  return records;
}

std::optional<Risk> Source::check_for_clone(const Checkout& checkout) {
  const auto local = git::inspect_local(remote_.url);
  if (!local || local->remote.empty()) return std::nullopt;
  const auto clusters = diff::cluster_names(checkout.loaded.desired.value_or(Desired()), checkout.recorded);
  return check_clone(remote_, sandbox_id_, *local, clusters, status_store_->read());
}

Recorded Source::records_at_origin() const { return read_status_at_origin(remote_, sandbox_id_); }

std::vector<std::string> Source::missing_modules(const ClusterSpec* cluster,
                                                 const std::vector<git::Commit>& commits) {
  std::vector<std::string> problems;
  if (cluster == nullptr || !options_.sandbox.empty()) return problems;
  for (const auto& entry : cluster->providers) {
    const auto& folder = entry.second.module.source;
    const auto has_it = [&](const git::Commit& commit) { return repository_.has_path(commit, folder); };
    if (folder.starts_with("./") && std::ranges::none_of(commits, has_it))
      problems.push_back("the repository has no folder " + folder + ", which is the module of provider " +
                         entry.first + '.');
  }
  return problems;
}

}  // namespace repool::cli
