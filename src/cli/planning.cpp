#include "cli/planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/forge_link.hpp"
#include "cli/progress.hpp"
#include "cli/source.hpp"
#include "cli/wiring.hpp"
#include "diff/diff.hpp"
#include "diff/records.hpp"
#include "diff/scope.hpp"
#include "sandbox/sandbox.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

Plan plan_from_base(const Options& options, Desired desired, const std::optional<Desired>& base) {
  auto recorded = base ? diff::converged_records(*base) : Recorded();
  if (!options.source.cluster.empty()) diff::narrow_to(options.source.cluster, desired, recorded);
  return diff::plan(desired, recorded, {});
}

apply::Survey survey_clusters(const Options& options, Source& source, const Checkout& checkout) {
  const auto target = apply::target_of(checkout.origin);
  const auto& desired = *checkout.loaded.desired;
  apply::Survey survey{{.target = target}};
  if (options.offline) return survey;
  if (target == Target::Sandbox && !sandbox::is_up(options.source.sandbox)) {
    for (const auto& name : diff::cluster_names(desired, checkout.recorded))
      survey.failures[name] = "the sandbox is not up";
    return survey;
  }
  Progress progress;
  Wiring wiring(options.source, source.journal(), progress);
  return apply::survey(wiring.fleet(), desired, checkout.recorded, target);
}

Plan plan_from_status(const Options& options, Source& source, const Checkout& checkout) {
  const auto survey = survey_clusters(options, source, checkout);
  auto plan = diff::plan(*checkout.loaded.desired, checkout.recorded, survey.observed);
  for (auto& cluster : plan.clusters) {
    if (!survey.failures.contains(cluster.name)) continue;
    cluster.risks.push_back(
        {"NotObserved", Severity::Warning,
         "this is planned from the recorded status alone: " + survey.failures.at(cluster.name)});
  }
  return plan;
}

Planned conflict(const std::string& subject, const std::vector<std::string>& paths) {
  Planned planned{.subject = subject, .refusal = "Not planned: it conflicts with its base."};
  for (const auto& path : paths) {
    planned.diagnostics.push_back({.file = path,
                                   .message = "merge conflict: both this change and its base have changed it",
                                   .hint = "Merge the base into the branch, or rebase it."});
  }
  return planned;
}

// For a team whose machines repool does not run, the base's manifests are all that tells what exists.
void plan_against_manifests(const Options& options, Source& source, const git::Commit& base,
                            const Desired& desired, Planned& planned) {
  auto& repository = source.repository();
  const auto files = repository.has_path(base, source.path()) ? repository.read_files(base, source.path())
                                                              : std::vector<SourceFile>();
  const auto before = manifest::load(files, source.path());
  planned.plan = plan_from_base(options, desired, before.desired);
  planned.subject += before.desired ? ", against the manifests there" : ", from nothing";
  if (before.desired || !before.has_manifest) return;
  for (auto& cluster : planned.plan->clusters) {
    cluster.risks.push_back(
        {"BaseInvalid", Severity::Warning,
         "the base's manifests are not valid, so this is planned as if nothing existed."});
  }
}

Planned plan_merge(const Options& options, Source& source, const git::Commit& head,
                   const std::string& branch) {
  const auto base = source.repository().fetch("refs/heads/" + branch);
  const auto subject = fmt::format("{:.7} merged into {} at {:.7}", head.id, branch, base.id);
  const auto merge = source.repository().read_merged(head, base, source.path());
  if (!merge.conflicts.empty()) return conflict(subject, merge.conflicts);

  auto checkout = source.check_out(head, merge.files);
  Planned planned{.diagnostics = checkout.loaded.diagnostics, .subject = subject};
  if (!checkout.loaded.desired) return planned;
  const bool has_status =
      std::ranges::any_of(checkout.recorded, [](const auto& entry) { return !entry.second.nodes.empty(); });
  if (!has_status) {
    plan_against_manifests(options, source, base, *checkout.loaded.desired, planned);
    return planned;
  }
  source.narrow(checkout);
  planned.plan = plan_from_status(options, source, checkout);
  planned.subject += ", against the recorded status";
  return planned;
}

}  // namespace

Planned plan_files(const Options& options) {
  if (options.base.empty() && !options.source.remote.url.empty()) {
    log::warning(
        "a PATH is planned from nothing, not against --repo; commit it and leave PATH out, or give --base");
  }
  auto loaded = manifest::load(manifest::read_path(options.path), options.path);
  Planned planned{
      .diagnostics = std::move(loaded.diagnostics),
      .subject = options.path + (options.base.empty() ? ", from nothing" : ", against " + options.base)};
  if (!loaded.desired) return planned;
  manifest::Loaded base;
  if (!options.base.empty()) base = manifest::load(manifest::read_path(options.base), options.base);
  if (options.base.empty() || base.desired) {
    // The base's warnings are about a file that is being replaced.
    planned.plan = plan_from_base(options, std::move(*loaded.desired), base.desired);
  } else {
    planned.diagnostics.insert(planned.diagnostics.end(), base.diagnostics.begin(), base.diagnostics.end());
  }
  return planned;
}

Planned plan_commit(const Options& options) {
  Source source(options, remote_of(options.source));
  const auto checkout = source.check_out(source.fetch());
  Planned planned{
      .diagnostics = checkout.loaded.diagnostics,
      .subject = fmt::format("{:.7} of {}, against the recorded status", checkout.commit.id, source.url())};
  if (checkout.loaded.desired) planned.plan = plan_from_status(options, source, checkout);
  return planned;
}

Planned plan_branch_merge(const Options& options) {
  if (options.source.ref.empty()) throw Error("--merge-into needs --ref: the branch or commit to merge");
  auto remote = remote_of(options.source);
  if (std::error_code ignored; exists(std::filesystem::path(remote.url) / ".git/shallow", ignored)) {
    remote = pull_request_remote(std::move(remote), {});
  }
  Source source(options, remote);
  return plan_merge(options, source, source.fetch(), options.merge_into);
}

Planned plan_pull_request(const Options& options, const forge::Settings& settings,
                          const forge::PullRequest& request) {
  Source source(options, pull_request_remote(remote_of(options.source), settings));
  auto head = source.repository().fetch(request.head_ref);
  // A forge moves that ref a moment after the push.
  if (head.id != request.head_commit) head = source.repository().fetch(request.head_commit);
  return plan_merge(options, source, head, request.base_branch);
}

}  // namespace repool::cli
