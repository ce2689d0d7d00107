#include "cli/source/revisions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/common/diagnostics.hpp"
#include "cli/common/forge_link.hpp"
#include "cli/common/progress.hpp"
#include "cli/source/adapters.hpp"
#include "cli/source/unchanged_clusters.hpp"
#include "cli/source/webhooks.hpp"
#include "diff/diff.hpp"
#include "diff/preflight/checks/lifted_guards.hpp"
#include "diff/source_risks.hpp"
#include "diff/state/inventory.hpp"
#include "model/text.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

// The adapters of one cluster, with all that they refer to.
struct ClusterAdapters {
  ClusterAdapters(const Options& options, std::shared_ptr<Source> from, std::shared_ptr<HostAccess> by,
                  apply::Reporter& reporter, const std::stop_token& stop)
      : source(std::move(from)),
        access(std::move(by)),
        adapter_factory(options.source, access->host_options(HostScope::AllHosts, stop),
                        source->status_store(), reporter, stop) {
    ports.notifier = &notifier;
  }

  std::shared_ptr<Source> source;
  std::shared_ptr<HostAccess> access;
  AdapterFactory adapter_factory;
  WebhookNotifier notifier{access->resolver()};
  apply::Ports ports = adapter_factory.ports_of("");
};

Risk invalid_manifest(const manifest::Loaded& loaded) {
  const auto error =
      std::ranges::find(loaded.diagnostics, manifest::Diagnostic::Error, &manifest::Diagnostic::level);
  return diff::invalid_manifest(manifest::place_of(*error), error->message);
}

// But for the clusters that go on unchanged.
apply::Revision refused_by_all(Checkout checkout, const Risk& blocker,
                               std::map<std::string, apply::Unchanged> unchanged = {}) {
  apply::Revision revision{.source_revision = std::move(checkout.origin),
                           .recorded = std::move(checkout.recorded),
                           .unchanged = std::move(unchanged)};
  for (const auto& [name, record] : revision.recorded) {
    if (!revision.unchanged.contains(name)) revision.refusals[name] = blocker;
  }
  return revision;
}

std::string refusal_text(const Risk& blocker) {
  return "refused: " + blocker.message + (blocker.remedy.empty() ? "" : " " + blocker.remedy);
}

bool is_older_than_applied(const apply::Revision& revision) {
  return std::ranges::any_of(revision.refusals,
                             [](const auto& entry) { return entry.second.name == risk_name("OlderCommit"); });
}

// Before a notification is lost. It holds nothing up.
void warn_of_unusable_webhooks(const ClusterSpec& spec, secrets::Resolver& resolver) {
  for (const auto& webhook : spec.policy.notifications) {
    try {
      webhook_url(webhook, resolver);
    } catch (const Error& error) {
      log_about(
          log::Level::Warning, spec.name,
          fmt::format("the webhook of Secret {} cannot be notified: {}", webhook.secret.name, error.what()));
    }
  }
}

std::vector<std::string> missing_secrets(const apply::ClusterContext& cluster, HostAccess& access) {
  auto problems = secrets::unmet(secrets::needs_of(cluster.spec, cluster.record), access.resolver());
  for (auto& problem : secrets::unmet(providers::providers_of(cluster), access.resolver()))
    problems.push_back(std::move(problem));
  if (auto problem = access.lack_of_ssh_key(cluster.record)) problems.push_back(std::move(*problem));
  return problems;
}

// A clone that has no status of its own must not get past that of its origin.
std::optional<Risk> refusal_by(const Recorded& at_origin, const Checkout& checkout) {
  if (!checkout.loaded.desired) return std::nullopt;
  for (const auto& name : diff::cluster_names(*checkout.loaded.desired, {})) {
    if (auto refusal = diff::source_refusal(checkout.origin, find_record(at_origin, name))) return refusal;
  }
  return std::nullopt;
}

// Nobody may have read a plan.
void log_lifted_guards(const Checkout& checkout) {
  for (const auto& [name, record] : checkout.recorded) {
    if (checkout.applied->id_of(record) == checkout.commit.id && record.source_path == checkout.origin.path)
      continue;
    const auto* then = checkout.applied->read(record);
    if (then == nullptr || !then->loaded.desired) continue;
    for (const auto& guard : diff::lifted_guards(name, *then->loaded.desired, *checkout.loaded.desired))
      log_about(log::Level::Warning, name, "this commit lifts a guard: " + guard.message);
  }
}

// The words are fixed, so that a scheduled run which finds nothing new sets no new status.
std::pair<forge::State, std::string> commit_status(apply::CommitState state, bool watches) {
  switch (state) {
    case apply::CommitState::Failed:
      return {forge::State::Error, watches ? "Failed; see repool's log." : "Failed; see the job's log."};
    case apply::CommitState::Refused:
      return {forge::State::Failure, "Refused; the plan says why."};
    case apply::CommitState::CheckedOnly:
      return {forge::State::Success, "Preflight only; the status branch has the findings."};
    case apply::CommitState::Stopped:
      return {
          forge::State::Failure,
          "Stopped on a broken workload, a failed change or a failed canary. The status branch says why."};
    case apply::CommitState::Unfinished:
      return {forge::State::Pending, "Waiting; the status branch says for what."};
    case apply::CommitState::Converged:
      break;
  }
  return {forge::State::Success, "Converged."};
}

}  // namespace

GitRevisions::GitRevisions(const Options& options, apply::Reporter& reporter, std::stop_token stop,
                           const char* activity)
    : pipes_(options), reporter_(reporter), stop_(std::move(stop)), activity_(activity) {
  renew_login();
  const HostAccess checks_its_flags(options_, *source_);
  if (options_.source.sandbox.empty()) check_backup_options(options_);
  if (options_.reconcile.allowed_signers)
    const git::Signers checks_the_file(*options_.reconcile.allowed_signers);
  if (options_.reconcile.commit_status) forge::open_forge(forge_settings(options_));
}

void GitRevisions::renew_login() {
  const auto remote = remote_of(options_.source, stop_);
  if (source_ && remote.token == token_) return;
  auto renewed = std::make_shared<Source>(options_, remote);
  access_.reset();
  if (std::exchange(source_, std::move(renewed))) ++login_;
  token_ = remote.token;
}

apply::Revision GitRevisions::read() {
  renew_login();
  auto revision = read_newest();
  // Another run may have applied a newer commit between the fetch and the reading of the status.
  if (is_older_than_applied(revision) && revision.has_moved()) revision = read_newest();
  log_causes();
  return revision;
}

apply::Revision GitRevisions::read_newest() {
  causes_.clear();
  const auto commit = source_->fetch();
  const bool is_new = std::exchange(commit_, commit.id) != commit.id;
  if (is_new) {
    log::write(log::Level::Info,
               fmt::format("{} commit {:.7} of {} by {}: {}", activity_, commit.id, source_->url(),
                           commit.author, commit.subject),
               {{"commit", commit.id}});
    logged_causes_.clear();
  }
  // One run reads a commit's secrets once, as they may come from pipes.
  if (is_new || options_.reconcile.watch || !access_)
    access_ = std::make_shared<HostAccess>(options_, *source_);
  auto revision = read_commit(commit, *access_, is_new);
  revision.login = login_;
  revision.has_moved = [source = source_, commit] { return source->has_moved(commit); };
  revision.open = [this, source = source_, access = access_] {
    const auto cluster_adapters =
        std::make_shared<ClusterAdapters>(options_, source, access, reporter_, stop_);
    return std::shared_ptr<const apply::Ports>(cluster_adapters, &cluster_adapters->ports);
  };
  return revision;
}

apply::Revision GitRevisions::read_commit(const git::Commit& commit, HostAccess& access, bool is_new) {
  const auto untrusted = distrust(commit, is_new);
  auto checkout = untrusted ? source_->check_out_records(commit) : source_->check_out(commit);
  const bool is_unseen = !untrusted && std::exchange(checked_out_, commit.id) != commit.id;
  if (is_unseen) print_diagnostics(checkout.loaded.diagnostics);
  if (const auto blocker = refuse_clone(checkout)) {
    checkout.origin.status_is_elsewhere = true;
    return refused_by_all(std::move(checkout), *blocker);
  }
  if (untrusted) return refused_by_all(std::move(checkout), *untrusted);
  access.use(commit, checkout.loaded);
  auto unchanged = find_unchanged(source_->repository(), checkout);
  if (!checkout.loaded.desired) {
    if (options_.reconcile.watch) causes_.emplace_back("", "the commit is invalid, and is not applied");
    std::erase_if(unchanged, [&](const auto& entry) {
      return find_what_is_missing(checkout, *entry.second.desired, entry.first, access).has_value();
    });
    const auto blocker = invalid_manifest(checkout.loaded);
    return refused_by_all(std::move(checkout), blocker, std::move(unchanged));
  }
  auto refusals = find_refusals(checkout, access);
  if (is_unseen && refusals.empty()) log_lifted_guards(checkout);
  if (!refusals.empty()) checkout.loaded.desired.reset();
  return {.source_revision = std::move(checkout.origin),
          .recorded = std::move(checkout.recorded),
          .desired = std::move(checkout.loaded.desired),
          .refusals = std::move(refusals),
          .unchanged = std::move(unchanged)};
}

std::optional<Risk> GitRevisions::refuse_clone(const Checkout& checkout) {
  auto blocker = source_->check_for_clone(checkout);
  if (!blocker) return std::nullopt;
  if (!options_.source.sandbox.empty()) {
    if (!std::exchange(has_warned_of_clone_, true))
      log::warning(
          fmt::format("{} For real machines that is refused. {}", blocker->message, blocker->remedy));
    blocker = refusal_by(source_->records_at_origin(), checkout);
  }
  if (blocker) causes_.emplace_back("", refusal_text(*blocker));
  return blocker;
}

std::optional<Risk> GitRevisions::distrust(const git::Commit& commit, bool is_new) {
  if (!options_.reconcile.allowed_signers) return std::nullopt;
  const auto verification =
      source_->repository().verify(commit, git::Signers(*options_.reconcile.allowed_signers));
  if (verification.trusted) {
    if (is_new) log::info("it is signed by " + verification.signer);
    return std::nullopt;
  }
  auto risk = diff::untrusted_commit(commit.id, verification.problem);
  causes_.emplace_back("", risk.message);
  return risk;
}

// What can be told without a check of any cluster. No cluster applies the commit then.
std::map<std::string, Risk> GitRevisions::find_refusals(const Checkout& checkout, HostAccess& access) {
  const auto& desired = *checkout.loaded.desired;
  std::map<std::string, Risk> refusals;
  for (const auto& name : diff::cluster_names(desired, checkout.recorded)) {
    auto blocker = diff::source_refusal(checkout.origin, find_record(checkout.recorded, name));
    if (blocker) causes_.emplace_back(name, refusal_text(*blocker));
    if (!blocker) blocker = find_what_is_missing(checkout, desired, name, access);
    if (blocker) refusals[name] = std::move(*blocker);
  }
  return refusals;
}

std::optional<Risk> GitRevisions::find_what_is_missing(const Checkout& checkout, const Desired& desired,
                                                       const std::string& cluster, HostAccess& access) {
  const auto* spec = diff::find_spec(desired, cluster);
  if (spec != nullptr) warn_of_unusable_webhooks(*spec, access.resolver());
  if (!options_.source.sandbox.empty()) return std::nullopt;
  auto problems = source_->missing_modules(spec, {checkout.commit});
  const auto risk_of = problems.empty() ? diff::missing_secret : diff::missing_module;
  if (problems.empty())
    problems = missing_secrets({cluster, spec, find_record(checkout.recorded, cluster)}, access);
  for (const auto& problem : problems) causes_.emplace_back(cluster, "refused: " + problem);
  if (problems.empty()) return std::nullopt;
  return risk_of(join(problems, " "));
}

void GitRevisions::log_causes() {
  if (std::exchange(logged_causes_, causes_) == causes_) return;
  for (const auto& [cluster, text] : causes_) log_about(log::Level::Error, cluster, text);
}

void GitRevisions::announce(const std::string& commit, apply::CommitState state) {
  const auto [forge_state, text] = commit_status(state, options_.reconcile.watch);
  forge::open_forge(forge_settings(options_))
      ->set_status(commit, status_context("reconcile", options_.source), forge_state,
                   text + (options_.source.sandbox.empty() ? "" : " (sandbox)"));
}

}  // namespace repool::cli
