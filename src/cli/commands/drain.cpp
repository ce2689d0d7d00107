#include <fmt/format.h>

#include "apply/drain/manual_drain.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/any_cluster.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/stop_signals.hpp"
#include "cli/common/terminal.hpp"
#include "kube/api_cluster.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "report/command_results.hpp"
#include "runtime/system_clock.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

DrainPolicy drain_settings(const DrainOptions& given, const DrainPolicy& policy) {
  return {.timeout = given.timeout.value_or(policy.timeout),
          // There is no machine to delete, so the node would pass for drained with its pods still on it.
          .on_timeout = OnDrainTimeout::Wait,
          .allow_unmanaged_pods = given.allow_unmanaged_pods.value_or(policy.allow_unmanaged_pods),
          .unreachable_timeout = given.unreachable_timeout.value_or(policy.unreachable_timeout),
          .broken_after = given.broken_after.value_or(policy.broken_after),
          .job_timeout = given.job_timeout ? given.job_timeout : policy.job_timeout,
          .surge = policy.surge && !given.no_surge};
}

apply::DrainOutcome run_drain(const Options& options, const Policy& policy) {
  SystemClock clock(stop_on_signals());
  Progress progress;
  const auto api =
      kube::open_cluster(kube::load_kubeconfig(options.any_cluster.kubeconfig), [&] { clock.wake(); });
  return apply::drain_nodes(*api, clock, progress, node_names(options),
                            drain_settings(options.drain, policy.drain), policy.gates);
}

// Why the policy lets no drain begin now.
std::optional<Wait> bar_to_drain(const Options& options, const Policy& policy) {
  if (policy.checks_only) {
    log::error(
        "the policy's mode is Preflight, so nothing is drained; `repool preflight --drain` checks a drain");
    return Wait{.reason = wait_reasons::checks_only, .message = "the policy's mode is Preflight"};
  }
  const auto schedule = schedule_at(policy.suspended, policy.windows, system_now());
  // With no node named, it only ends what its gates have open.
  if (options.any_cluster.nodes.empty() || options.drain.ignore_schedule ||
      !(schedule.suspended || schedule.closed))
    return std::nullopt;
  auto wait = schedule.suspended
                  ? Wait{.reason = wait_reasons::suspended, .message = "the policy is suspended"}
                  : Wait{.reason = wait_reasons::outside_window, .message = next_window_text(schedule)};
  log::error(fmt::format("nothing is drained: {}; --ignore-schedule drains all the same", wait.message));
  return wait;
}

// It counts as unfinished, so that a script does not go on to switch the nodes off.
apply::DrainOutcome drain_nothing(const Options& options, const Wait& bar) {
  apply::DrainOutcome outcome;
  for (const auto& name : node_names(options)) outcome.waits.push_back({name, bar.reason, bar.message});
  return outcome;
}

void log_what_is_left(const Options& options, const apply::DrainOutcome& outcome) {
  for (const auto& wait : outcome.waits) log::error("not finished: " + wait.message);
  if (!outcome.waits.empty() && !options.any_cluster.nodes.empty())
    log::info("any cordons stay; `kubectl uncordon NODE` lifts one");
  if (outcome.gates.empty()) return;
  log::warning(fmt::format(
      "{} still open; once a pod is replaced, or its node uncordoned, `repool drain --policy {}` ends that",
      outcome.gates.size() == 1 ? "a gate is" : "gates are",
      shell_word(options.any_cluster.policy.string())));
}

}  // namespace

Exit drain_command(const Options& options) {
  if (options.any_cluster.nodes.empty() && options.any_cluster.policy.empty())
    throw Error(
        fmt::format("drain needs a NODE, or --policy to end what its gates have open; see '{} drain --help'",
                    options.program));
  const auto policy = policy_of(options);
  if (!policy) return Exit::Refused;
  const auto bar = bar_to_drain(options, *policy);
  const auto outcome = bar ? drain_nothing(options, *bar) : run_drain(options, *policy);
  if (!bar) log_what_is_left(options, outcome);
  const auto& [drained, waits, gates] = outcome;
  // With no node named, the waits are the gates' own, and no node is "not drained".
  const auto node_waits = options.any_cluster.nodes.empty() ? std::vector<Wait>() : waits;
  print_result(options.format == Format::Json
                   ? report::drain_json(drained, waits, gates)
                   : report::drain_text(drained, node_waits, gates, style_of(Stream::Results)));
  const bool finished = !bar && waits.empty() && (!options.any_cluster.nodes.empty() || gates.empty());
  return finished ? Exit::Fine : Exit::Failed;
}

}  // namespace repool::cli
