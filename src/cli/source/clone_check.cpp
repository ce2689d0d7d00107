#include "cli/source/clone_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diff/source_risks.hpp"
#include "diff/state/source_revision.hpp"
#include "git/status/status_store.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

using StatusBranch = git::LocalRepository::StatusBranch;

bool holds_machines(const Recorded& recorded, const std::string& cluster) {
  const auto* record = find_record(recorded, cluster);
  return record != nullptr && diff::has_owner(*record);
}

bool is_home_of_status(const git::RemoteOptions& remote, const std::string& sandbox_id, StatusBranch branch,
                       std::set<std::string> clusters, const Recorded& recorded) {
  const auto is_here = [&](const std::string& cluster) { return holds_machines(recorded, cluster); };
  const bool has_any = std::ranges::any_of(recorded, [&](const auto& entry) { return is_here(entry.first); });
  if (!has_any || branch == StatusBranch::Copied) return false;
  if (branch == StatusBranch::Pushed) std::erase_if(clusters, is_here);
  // What is left is new here, or may have come with a bare clone, which keeps no reflog.
  const auto at_origin = clusters.empty() ? Recorded() : read_status_at_origin(remote, sandbox_id);
  return std::ranges::none_of(clusters,
                              [&](const std::string& cluster) { return holds_machines(at_origin, cluster); });
}

}  // namespace

void ask_origin(const git::RemoteOptions& clone, const std::function<void(git::Repository&)>& ask) {
  const auto local = git::inspect_local(clone.url);
  if (!local || local->remote_url.empty()) return;
  auto remote = clone;
  remote.url = local->remote_url;
  remote.token.clear();  // Nobody has said that it is for that host.
  remote.timeout = std::min<Duration>(remote.timeout, 10s);
  try {
    git::Repository origin(remote);
    ask(origin);
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

Recorded read_status_at_origin(const git::RemoteOptions& clone, const std::string& sandbox_id) {
  Recorded records;
  ask_origin(clone, [&](git::Repository& origin) {
    records = git::open_status_store(origin, {.sandbox_id = sandbox_id})->read();
  });
  return records;
}

std::optional<Risk> check_clone(const git::RemoteOptions& remote, const std::string& sandbox_id,
                                const git::LocalRepository& clone, const std::set<std::string>& clusters,
                                const Recorded& recorded) {
  if (is_home_of_status(remote, sandbox_id, clone.status_branch, clusters, recorded)) return std::nullopt;
  return diff::run_in_clone(clone.remote, clone.shown_url);
}

}  // namespace repool::cli
