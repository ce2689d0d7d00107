#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/common/diagnostics.hpp"
#include "cli/common/forge_link.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/planning.hpp"
#include "model/error.hpp"
#include "report/plan_markdown.hpp"
#include "report/plan_report.hpp"
#include "report/plan_summary.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

std::string markdown_of(const Planned& planned, std::size_t limit = report::MarkdownOptions().limit) {
  const report::MarkdownOptions markdown{planned.subject, planned.diagnostics, limit};
  return planned.plan ? report::plan_markdown(*planned.plan, markdown)
                      : report::refusal_markdown(planned.refusal, planned.diagnostics, markdown);
}

Exit print_planned(const Options& options, const Planned& planned) {
  if (options.plan.path.empty() && planned.plan) log::info("planned " + planned.subject);
  print_diagnostics(planned.diagnostics);
  if (options.format == Format::Markdown) {
    print_result(markdown_of(planned));
  } else if (!planned.plan) {
    print_verdict(options, planned.diagnostics);
  } else {
    print_result(options.format == Format::Json
                     ? report::plan_json(*planned.plan)
                     : report::plan_text(*planned.plan, style_of(Stream::Results)));
  }
  if (!planned.plan || is_refused(*planned.plan)) return Exit::Refused;
  const bool work = std::ranges::any_of(planned.plan->clusters, has_work);
  return work && options.detailed_exit_code ? Exit::WorkRemains : Exit::Fine;
}

void publish(const Options& options, forge::Forge& forge, const std::string& commit, Planned planned,
             forge::State state) {
  const auto context = status_context("plan", options.source);
  planned.subject = context + ": " + planned.subject;
  forge.keep_comment(context, markdown_of(planned, forge.comment_limit()));
  forge.set_status(commit, context, state,
                   planned.plan ? report::plan_verdict(*planned.plan) : planned.refusal);
}

Exit plan_for_forge(const Options& options) {
  const auto settings = forge_settings(options);
  const auto forge = forge::open_forge(settings);
  const auto request = forge->pull_request();
  if (!request.open) {
    throw Error("pull request " + std::to_string(request.number) +
                " is not open, so there is no merge to plan");
  }
  Planned planned;
  try {
    planned = plan_pull_request(options, settings, request);
  } catch (const Error&) {
    // The last push's plan must not stand for this one. The cause may name private hosts, so it stays in the
    // log.
    const Planned failure{.subject = request.head_commit.substr(0, 7),
                          .refusal = "Could not be planned; see the job's log."};
    try {
      if (options.plan.comment) publish(options, *forge, request.head_commit, failure, forge::State::Error);
    } catch (const Error& second) {
      log::error(second.what());
    }
    throw;
  }
  const auto exit = print_planned(options, planned);
  const auto state = exit == Exit::Refused ? forge::State::Failure : forge::State::Success;
  if (options.plan.comment) publish(options, *forge, request.head_commit, planned, state);
  return exit;
}

}  // namespace

Exit plan_command(const Options& options) {
  if (options.plan.path.empty() && !options.plan.base.empty()) {
    throw Error("--base goes with a PATH; with --repo the base is the recorded status");
  }
  const bool for_forge = options.plan.comment || options.forge.pull_request != 0;
  if (!options.plan.merge_into.empty() && (for_forge || !options.plan.path.empty())) {
    throw Error("--merge-into goes with --repo and --ref alone; a pull request names its own base");
  }
  if (for_forge && !options.plan.path.empty())
    throw Error("a pull request is planned from --repo; name its folder with --path");
  if (options.plan.check_hosts &&
      (for_forge || options.plan.offline || !options.plan.merge_into.empty() || !options.plan.path.empty()))
    throw Error(
        "--check-hosts goes with the live plan of one commit; for a pull request's branch, give --ref");
  if (for_forge) return plan_for_forge(options);
  if (!options.plan.path.empty()) return print_planned(options, plan_files(options));
  if (options.source.remote.url.empty())
    throw Error("plan needs a PATH, or --repo; see '" + options.program + " plan --help'");
  return print_planned(options,
                       options.plan.merge_into.empty() ? plan_commit(options) : plan_branch_merge(options));
}

}  // namespace repool::cli
