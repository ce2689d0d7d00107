#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/progress.hpp"
#include "cli/source.hpp"
#include "cli/terminal.hpp"
#include "cli/wiring.hpp"
#include "diff/diff.hpp"
#include "diff/records.hpp"
#include "diff/scope.hpp"
#include "report/plan_report.hpp"
#include "sandbox/sandbox.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

Exit print_plan(const Options& options, const Plan& plan) {
  print_result(options.format == Format::Json ? report::plan_json(plan)
                                              : report::plan_text(plan, style_of(Stream::Results)));
  if (is_refused(plan)) return Exit::Refused;
  const bool work = std::ranges::any_of(plan.clusters, has_work);
  return work && options.detailed_exit_code ? Exit::WorkRemains : Exit::Fine;
}

Exit refuse_input(const Options& options, const manifest::Loaded& loaded) {
  print_verdict(options, loaded.diagnostics);
  return Exit::Refused;
}

Exit plan_files(const Options& options) {
  auto loaded = manifest::load(manifest::read_path(options.path), options.path);
  print_diagnostics(loaded.diagnostics);
  if (!loaded.desired) return refuse_input(options, loaded);
  if (options.base.empty() && !options.source.remote.url.empty()) {
    log::warning(
        "a PATH is planned from nothing, not against --repo; commit it and leave PATH out, or give --base");
  }
  Recorded recorded;
  if (!options.base.empty()) {
    const auto base = manifest::load(manifest::read_path(options.base), options.base);
    // The base's warnings are about a file that is being replaced.
    if (!base.desired) print_diagnostics(base.diagnostics);
    if (!base.desired) return refuse_input(options, base);
    recorded = diff::converged_records(*base.desired);
  }
  if (!options.source.cluster.empty()) diff::narrow_to(options.source.cluster, *loaded.desired, recorded);
  return print_plan(options, diff::plan(*loaded.desired, recorded, {}));
}

apply::Survey survey_clusters(const Options& options, Source& source, const Checkout& checkout) {
  const auto target = apply::target_of(checkout.origin);
  const auto& desired = *checkout.loaded.desired;
  apply::Survey survey{{.target = target}};
  if (options.offline) return survey;
  if (target == Target::Sandbox && !sandbox::is_up(options.source.sandbox)) {
    for (const auto& name : diff::cluster_names(desired, checkout.recorded)) {
      survey.failures[name] = "the sandbox is not up";
    }
    return survey;
  }
  Progress progress;
  Wiring wiring(options.source, source.journal(), progress);
  return apply::survey(wiring.fleet(), desired, checkout.recorded, target);
}

Exit plan_source(const Options& options) {
  Source source(options);
  const auto checkout = source.fetch();
  log::info(fmt::format("planning commit {:.7} of {}: {}", checkout.commit.id, source.url(),
                        checkout.commit.subject));
  print_diagnostics(checkout.loaded.diagnostics);
  if (!checkout.loaded.desired) return refuse_input(options, checkout.loaded);
  const auto survey = survey_clusters(options, source, checkout);
  auto plan = diff::plan(*checkout.loaded.desired, checkout.recorded, survey.observed);
  for (auto& cluster : plan.clusters) {
    if (!survey.failures.contains(cluster.name)) continue;
    cluster.risks.push_back(
        {"NotObserved", Severity::Warning,
         "this is planned from the recorded status alone: " + survey.failures.at(cluster.name)});
  }
  return print_plan(options, plan);
}

}  // namespace

Exit plan_command(const Options& options) {
  if (!options.path.empty()) return plan_files(options);
  if (options.source.remote.url.empty())
    throw Error("plan needs a PATH, or --repo; see 'repool plan --help'");
  if (!options.base.empty())
    throw Error("--base goes with a PATH; with --repo the base is the recorded status");
  return plan_source(options);
}

}  // namespace repool::cli
