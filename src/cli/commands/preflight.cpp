#include <fmt/format.h>

#include <algorithm>

#include "apply/reconcile/preflight_reader.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/any_cluster.hpp"
#include "cli/common/diagnostics.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/planning.hpp"
#include "diff/standalone_preflight.hpp"
#include "kube/api_cluster.hpp"
#include "model/text.hpp"
#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

Planned preflight_cluster(const Options& options, const Policy& policy) {
  const auto connection = kube::load_kubeconfig(options.any_cluster.kubeconfig);
  const diff::PreflightRequest request{node_names(options), options.preflight.to};
  const auto api = kube::open_cluster(connection, [] {});
  const auto observation = apply::inspect(*api, options.preflight.to.has_value());
  const auto& name = options.any_cluster.kubeconfig.context.empty() ? connection.server
                                                                    : options.any_cluster.kubeconfig.context;
  return {.plan = Plan{{diff::preflight(name, observation, policy, request)}},
          .subject = fmt::format("{}, for a drain of {}", connection.server,
                                 request.drain.empty() ? "each node in turn" : list_some(request.drain))};
}

Exit print_preflight(const Options& options, const Planned& planned) {
  print_diagnostics(planned.diagnostics);
  const report::MarkdownOptions markdown{planned.subject, planned.diagnostics};
  if (!planned.plan) {
    print_verdict(options, planned.diagnostics);
    if (options.format == Format::Markdown)
      print_result(report::refusal_markdown(planned.refusal, planned.diagnostics, markdown));
    return Exit::Refused;
  }
  const auto& plan = *planned.plan;
  log::info("checked " + planned.subject);
  print_result(options.format == Format::Json ? report::plan_json(plan)
               : options.format == Format::Markdown
                   ? report::preflight_markdown(plan, markdown)
                   : report::preflight_text(plan, style_of(Stream::Results)));
  return std::ranges::any_of(plan.clusters, has_blocker) ? Exit::Refused : Exit::Fine;
}

}  // namespace

Exit preflight_command(const Options& options) {
  if (!options.preflight.by_kubeconfig) return print_preflight(options, preflight_commit(options));
  const auto policy = policy_of(options);
  return policy ? print_preflight(options, preflight_cluster(options, *policy)) : Exit::Refused;
}

}  // namespace repool::cli
