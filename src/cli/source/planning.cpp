#include "cli/source/planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/common/forge_link.hpp"
#include "cli/common/progress.hpp"
#include "cli/source/adapters.hpp"
#include "cli/source/host_access.hpp"
#include "cli/source/new_hosts.hpp"
#include "cli/source/plan_notices.hpp"
#include "cli/source/source.hpp"
#include "diff/capacity_loss.hpp"
#include "diff/diff.hpp"
#include "diff/scope.hpp"
#include "diff/source_risks.hpp"
#include "diff/standalone_preflight.hpp"
#include "diff/state/records.hpp"
#include "model/text.hpp"
#include "sandbox/client/sandbox.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

Plan plan_from_base(const Options& options, Desired desired, const std::optional<Desired>& base) {
  auto recorded = base ? diff::converged_records(*base) : Recorded();
  if (!options.source.cluster.empty()) diff::narrow_to(options.source.cluster, desired, recorded);
  auto plan = diff::plan(desired, recorded, {});
  if (base) compare_with_base(plan, *base, desired);
  diff::add_capacity_losses(plan, desired, recorded, {});
  return plan;
}

// The files of the base that hold our documents, as they would be named below `path`.
std::set<std::string> counterparts(const manifest::Loaded& base, const std::string& base_path,
                                   const std::filesystem::path& path) {
  std::set<std::string> files;
  for (const std::filesystem::path file : base.layout.own_files)
    files.insert(path / file.lexically_relative(base_path));
  return files;
}

// By cluster: why not all of its recorded hosts can be asked.
StringMap lack_of_secrets(const Recorded& recorded, HostAccess& access) {
  StringMap failures;
  for (const auto& [name, record] : recorded) {
    auto problems = secrets::unmet(secrets::recorded_needs(&record), access.resolver());
    if (auto problem = access.lack_of_ssh_key(&record)) problems.push_back(std::move(*problem));
    if (!problems.empty()) failures[name] = join(problems, " ");
  }
  return failures;
}

// Of the providers that there are credentials for, and the clusters whose observation does not have it. It
// throws if one cannot be listed, since the plan would then pass for checked.
std::map<std::string, CloudSurvey> survey_clouds(const Options& options, HostAccess& access,
                                                 const Desired& desired, const Recorded& recorded,
                                                 const Observed& observed = {}) {
  std::map<std::string, CloudSurvey> surveys;
  if (options.plan.offline || !options.source.sandbox.empty()) return surveys;
  for (const auto& name : diff::cluster_names(desired, recorded)) {
    const apply::ClusterContext cluster_context{name, diff::find_spec(desired, name),
                                                find_record(recorded, name)};
    auto native = providers::providers_of(cluster_context, true);
    std::erase_if(native, [](const auto& entry) { return !is_native(entry.second); });
    for (const auto& problem : secrets::unmet(native, access.resolver()))
      log::info(fmt::format("{}: machines are not checked or priced: {}", name, problem));
    if (observed.clusters.contains(name)) continue;
    providers::ServerCache clouds(access.cloud_options(HostScope::RecordedHosts));
    clouds.list(cluster_context);
    surveys[name] = clouds.survey(cluster_context);
  }
  return surveys;
}

apply::Survey survey_clusters(const Options& options, Source& source, HostAccess& access,
                              const Checkout& checkout, apply::Depth depth, NewHosts new_hosts) {
  const auto target = apply::target_of(checkout.origin);
  auto desired = *checkout.loaded.desired;
  auto recorded = checkout.recorded;
  apply::Survey survey{{.target = target}};
  if (options.plan.offline) return survey;
  if (target == Target::Sandbox && !sandbox::is_up(options.source.sandbox)) {
    for (const auto& name : diff::cluster_names(desired, recorded))
      survey.failures[name] = "the sandbox is not up";
    return survey;
  }
  auto unreachable = target == Target::Sandbox ? StringMap() : lack_of_secrets(recorded, access);
  diff::keep_clusters([&](const std::string& name) { return !unreachable.contains(name); }, desired,
                      recorded);
  Progress progress;
  auto hosts = access.host_options(HostScope::RecordedHosts);
  if (target == Target::Real) allow_new_hosts(hosts, new_hosts, options, source, access, checkout);
  AdapterFactory adapter_factory(options.source, std::move(hosts), source.status_store(), progress);
  survey = apply::survey(adapter_factory.access(), desired, recorded, target, depth);
  survey.failures.merge(unreachable);
  survey.observed.clouds =
      survey_clouds(options, access, *checkout.loaded.desired, checkout.recorded, survey.observed);
  return survey;
}

void add_missing_modules(Plan& plan, Source& source, const Desired& desired,
                         const std::vector<git::Commit>& commits) {
  for (auto& cluster : plan.clusters) {
    for (auto& problem : source.missing_modules(diff::find_spec(desired, cluster.name), commits))
      cluster.risks.insert(cluster.risks.begin(), diff::missing_module(std::move(problem)));
  }
}

void require_all_observed(const apply::Survey& survey, const Recorded& recorded) {
  auto failures = survey.failures;
  for (const auto& [name, observation] : survey.observed.clusters) {
    const auto* record = find_record(recorded, name);
    if (!observation.has_api && record != nullptr && record->initialised && !record->dismantled)
      failures[name] = "the status says that it exists, but none of its control nodes is found";
  }
  std::vector<std::string> problems;
  problems.reserve(failures.size());
  for (const auto& [name, cause] : failures)
    problems.push_back(fmt::format("cannot check cluster {}: {}", name, cause));
  if (!problems.empty()) throw Error(join(problems, "; "));
}

// A cluster that somebody else runs looks like a new one, and must not pass for sound.
void note_absent_clusters(Plan& plan, const Observed& observed) {
  for (auto& cluster : plan.clusters) {
    const auto seen = observed.clusters.find(cluster.name);
    if (seen != observed.clusters.end() && seen->second.has_api) continue;
    cluster.risks.push_back(diff::no_control_plane_to_check());
  }
}

Plan plan_from_status(const Options& options, Source& source, HostAccess& access, const Checkout& checkout,
                      const std::vector<git::Commit>& commits, NewHosts new_hosts) {
  const auto survey = survey_clusters(options, source, access, checkout, apply::Depth::AsPlanned, new_hosts);
  auto plan = diff::plan(*checkout.loaded.desired, checkout.recorded, survey.observed);
  add_missing_modules(plan, source, *checkout.loaded.desired, commits);
  for (auto& cluster : plan.clusters) {
    if (!survey.failures.contains(cluster.name)) continue;
    cluster.risks.push_back(diff::not_observed(survey.failures.at(cluster.name)));
  }
  note_silent_hosts(plan, *checkout.loaded.desired, survey.observed);
  add_source_risks(plan, checkout);
  compare_with_applied(plan, checkout);
  diff::add_capacity_losses(plan, *checkout.loaded.desired, checkout.recorded, survey.observed);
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

// For a cluster that repool does not run, the base's manifests are all that tells what exists.
Plan plan_against_manifests(const Options& options, HostAccess& access, const manifest::Loaded& before,
                            Desired desired, const std::function<bool(const std::string&)>& keep) {
  auto recorded = before.desired ? diff::converged_records(*before.desired) : Recorded();
  diff::keep_clusters(keep, desired, recorded);
  const Observed observed{.clouds = survey_clouds(options, access, desired, recorded)};
  auto plan = diff::plan(desired, recorded, observed);
  diff::add_capacity_losses(plan, desired, recorded, observed);
  if (before.desired || !before.has_manifest) return plan;
  for (auto& cluster : plan.clusters) {
    cluster.risks.push_back(diff::invalid_base());
  }
  return plan;
}

Planned plan_merge(const Options& options, Source& source, const git::Commit& head,
                   const std::string& branch) {
  const auto base = source.repository().fetch("refs/heads/" + branch);
  const auto subject = fmt::format("{:.7} merged into {} at {:.7}", head.id, branch, base.id);
  const auto merge = source.repository().read_merged(head, base, source.path());
  if (!merge.conflicts.empty()) return conflict(subject, merge.conflicts);

  auto checkout = source.check_out(head, base, merge.files);
  const auto before =
      source.repository().has_path(base, source.path()) ? source.load(base) : manifest::Loaded();
  manifest::require_documents_in(before.layout.own_files, checkout.loaded);
  Planned planned{.diagnostics = checkout.loaded.diagnostics, .subject = subject};
  if (!checkout.loaded.desired) return planned;
  const auto& only = options.source.cluster;
  std::set<std::string> with_status;
  for (const auto& [name, record] : checkout.recorded) {
    if (!record.nodes.empty()) with_status.insert(name);
  }
  const auto chosen = [&](bool has_status) {
    return [&, has_status](const std::string& name) {
      return (only.empty() || name == only) && with_status.contains(name) == has_status;
    };
  };
  // Encrypted secrets come from the base alone.
  HostAccess access(options, source);
  access.use(base, checkout.loaded);
  const auto merged = *checkout.loaded.desired;
  auto clusters = plan_against_manifests(options, access, before, merged, chosen(false)).clusters;
  diff::keep_clusters(chosen(true), *checkout.loaded.desired, checkout.recorded);
  planned.subject += checkout.recorded.empty() ? ", against the manifests there"
                     : clusters.empty()        ? ", against the recorded status"
                                        : ", against each cluster's status, or else the manifests there";
  for (auto& cluster :
       plan_from_status(options, source, access, checkout, {head, base}, NewHosts::None).clusters)
    clusters.push_back(std::move(cluster));
  if (clusters.empty() && !only.empty()) throw Error("neither the merge nor its base has a cluster " + only);
  std::ranges::sort(clusters, {}, &ClusterPlan::name);
  planned.plan = Plan{std::move(clusters)};
  if (before.desired) compare_with_base(*planned.plan, *before.desired, merged);
  return planned;
}

}  // namespace

Planned plan_files(const Options& options) {
  if (options.plan.base.empty() && !options.source.remote.url.empty()) {
    log::warning(
        "a PATH is planned from nothing, not against --repo; commit it and leave PATH out, or give --base");
  }
  auto loaded = manifest::load_path(options.plan.path);
  manifest::Loaded base;
  if (loaded.desired && !options.plan.base.empty()) base = manifest::load_path(options.plan.base);
  manifest::require_documents_in(counterparts(base, options.plan.base, options.plan.path), loaded);
  Planned planned{
      .diagnostics = std::move(loaded.diagnostics),
      .subject = options.plan.path +
                 (options.plan.base.empty() ? ", from nothing" : ", against " + options.plan.base)};
  if (!loaded.desired) return planned;
  if (options.plan.base.empty() || base.desired) {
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
      .subject = fmt::format("{:.7} of {}, against the recorded status{}", checkout.commit.id, source.url(),
                             options.plan.offline ? "" : " and the clusters that answer")};
  if (!checkout.loaded.desired) return planned;
  HostAccess access(options, source);
  access.use(checkout.commit, checkout.loaded);
  planned.plan = plan_from_status(options, source, access, checkout, {checkout.commit},
                                  options.plan.check_hosts ? NewHosts::All : NewHosts::IfApplicable);
  return planned;
}

Planned preflight_commit(const Options& options) {
  Source source(options, remote_of(options.source));
  const auto checkout = source.check_out(source.fetch());
  Planned planned{
      .diagnostics = checkout.loaded.diagnostics,
      .subject = fmt::format("{:.7} of {}, against its clusters", checkout.commit.id, source.url())};
  if (!checkout.loaded.desired) return planned;
  HostAccess access(options, source);
  access.use(checkout.commit, checkout.loaded);
  const auto survey =
      survey_clusters(options, source, access, checkout, apply::Depth::Thorough, NewHosts::IfApplicable);
  require_all_observed(survey, checkout.recorded);
  planned.plan =
      diff::preflight(*checkout.loaded.desired, checkout.recorded, survey.observed, options.preflight.to);
  add_missing_modules(*planned.plan, source, *checkout.loaded.desired, {checkout.commit});
  note_absent_clusters(*planned.plan, survey.observed);
  note_silent_hosts(*planned.plan, *checkout.loaded.desired, survey.observed);
  add_source_risks(*planned.plan, checkout);
  return planned;
}

Planned plan_branch_merge(const Options& options) {
  if (options.source.ref.empty()) throw Error("--merge-into needs --ref: the branch or commit to merge");
  auto remote = remote_of(options.source);
  auto ref = options.source.ref;
  if (std::error_code ignored; exists(std::filesystem::path(remote.url) / ".git/shallow", ignored)) {
    // On the origin, HEAD is the default branch, which would be merged into itself.
    if (ref == "HEAD") ref = git::Repository(remote).fetch(ref).id;
    remote = pull_request_remote(std::move(remote), {});
  }
  Source source(options, remote);
  return plan_merge(options, source, source.repository().fetch(ref), options.plan.merge_into);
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
