#include "cli/source.hpp"

#include <fmt/format.h>

#include "diff/scope.hpp"
#include "git/journal.hpp"
#include "sandbox/sandbox.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

git::RemoteOptions remote_options(const SourceOptions& options, const std::stop_token& stop) {
  if (options.remote.url.empty())
    throw Error("--repo is needed: the Git repository that holds the manifests");
  auto remote = options.remote;
  remote.token = options.token_file.empty() ? environment("REPOOL_GIT_TOKEN").value_or("")
                                            : read_file(options.token_file);
  remote.stop = stop;
  return remote;
}

}  // namespace

Source::Source(const Options& options, const std::stop_token& stop)
    : options_(options.source),
      path_(git::normalise_path(options_.path)),
      sandbox_id_(options_.sandbox.empty() ? "" : sandbox::id(options_.sandbox)),
      repository_(remote_options(options_, stop)),
      journal_(git::open_journal(repository_, {.sandbox_id = sandbox_id_, .lease_ttl = options.lease_ttl})) {}

Checkout Source::fetch() {
  Checkout checkout{repository_.fetch(options_.ref)};
  const auto& commit = checkout.commit;
  checkout.origin = {commit.id, commit.author, commit.subject, path_, sandbox_id_};
  checkout.loaded = manifest::load(repository_.read_files(commit, path_), path_);
  auto& desired = checkout.loaded.desired;
  if (!desired) {
    checkout.recorded = records();
    return checkout;
  }
  checkout.recorded = journal_->read();
  diff::keep_to_source(path_, *desired, checkout.recorded);
  if (!options_.cluster.empty()) diff::narrow_to(options_.cluster, *desired, checkout.recorded);
  return checkout;
}

Recorded Source::records() {
  auto records = journal_->read();
  if (!options_.cluster.empty()) {
    std::erase_if(records, [&](const auto& entry) { return entry.first != options_.cluster; });
    return records;
  }
  Desired nothing;
  diff::keep_to_source(path_, nothing, records);
  return records;
}

}  // namespace repool::cli
