#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <optional>
#include <random>

#include "apply/dispatch/dispatcher.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/monitoring.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/stop_signals.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/revisions.hpp"
#include "git/status_layout.hpp"
#include "model/text.hpp"
#include "report/status_report.hpp"
#include "runtime/thread_executor.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

apply::DispatcherOptions terms_of(const Options& options, Monitoring& monitoring) {
  if (options.reconcile.interval < 1s || options.reconcile.interval > 24h)
    throw Error("--interval must be from 1s to 24h");
  const bool endless = options.reconcile.watch && !options.reconcile.timeout;
  return {
      .watch = options.reconcile.watch,
      .deadline = endless ? Time::max() : system_now() + options.reconcile.timeout.value_or(usual_timeout),
      .interval = options.reconcile.interval,
      .announces = options.reconcile.watch && options.reconcile.commit_status,
      .seed = std::random_device()(),
      .on_turn = [&monitoring, watch = options.reconcile.watch] {
        monitoring.refresh();
        // Else the process would stay as large as its largest rollout made it.
        if (watch) malloc_trim(0);
      }};
}

bool waits_for_lease(const ClusterRecord& record) {
  return std::ranges::count(record.waits, std::string_view(wait_reasons::lease_held), &Wait::reason) > 0;
}

// Whether the time ran out while another held the lease on a cluster that has work. Says so of each.
bool report_held_leases(const apply::Outcome& outcome) {
  bool any = false;
  for (const auto& [name, record] : outcome.records) {
    if (!waits_for_lease(record)) continue;
    any = true;
    const auto ref = git::lease_ref_name(record.sandbox, name);
    log_about(log::Level::Error, name,
              fmt::format("this run could not act, since another held the lease until its end. Give it a "
                          "--timeout that is longer than the holder's --lease-ttl; or, if no other run is at "
                          "work, free the lease with: "
                          "git push URL {}",
                          shell_word(":" + ref)));
  }
  return any;
}

Exit exit_code(const Options& options, const apply::Outcome& outcome, bool was_locked_out) {
  // A service that was told to stop has not failed.
  if (options.reconcile.watch && !options.detailed_exit_code) return Exit::Fine;
  const auto state = apply::state_of(outcome);
  if (state == apply::CommitState::Failed) return Exit::Failed;
  if (state == apply::CommitState::Refused) return Exit::Refused;
  if (state == apply::CommitState::Stopped) return Exit::Failed;
  if (outcome.unfinished && options.detailed_exit_code) return Exit::WorkRemains;
  return was_locked_out ? Exit::Failed : Exit::Fine;
}

void log_failures(const apply::Outcome& outcome) {
  for (const auto& [name, record] : outcome.records) {
    if (record.phase == Phase::Failed) log_about(log::Level::Error, name, record.message);
    if (const auto* stop = find_stop(record.waits))
      log_about(log::Level::Error, name, "stopped: " + stop->message);
    if (record.phase != Phase::Refused || outcome.invalid) continue;
    for (const auto& risk : record.risks) {
      if (risk.severity == Severity::Blocker) log_about(log::Level::Error, name, "refused: " + risk.message);
    }
  }
}

void print_outcome(const Options& options, const apply::Outcome& outcome) {
  if (!options.reconcile.watch) log_failures(outcome);
  if (options.format == Format::Json) return print_result(report::status_json(outcome.records));
  print_result(report::status_summary(outcome.records, style_of(Stream::Results)));
  for (const auto& name : outcome.destroyed) print_result(name + ": Destroyed\n");
}

}  // namespace

Exit reconcile_command(const Options& options) {
  // Threads come and go for months, and what each leaves in an arena of its own is never all given back.
  if (options.reconcile.watch) mallopt(M_ARENA_MAX, 1);
  const auto stop = stop_on_signals();
  log::hush_repeated_warnings(options.reconcile.watch);
  Monitoring monitoring(options);
  const auto terms = terms_of(options, monitoring);
  Progress progress;
  std::optional<GitRevisions> revisions;
  std::optional<apply::Outcome> outcome;
  try {
    revisions.emplace(options, progress, stop);
    SystemClock clock(stop);
    ThreadExecutor executor(stop);
    outcome = apply::dispatch({*revisions, executor, clock, progress, monitoring.metrics_state()}, terms);
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  monitoring.conclude(!outcome);
  const bool was_locked_out =
      outcome && !options.reconcile.watch && !stop.stop_requested() && report_held_leases(*outcome);
  if (outcome) print_outcome(options, *outcome);
  if (options.reconcile.commit_status && !options.reconcile.watch && revisions) {
    const auto commit = outcome ? monitoring.metrics_state().read().commit : revisions->commit();
    const auto state = outcome ? apply::state_of(*outcome) : apply::CommitState::Failed;
    if (!commit.empty()) revisions->announce(commit, state);
  }
  return outcome ? exit_code(options, *outcome, was_locked_out) : Exit::Failed;
}

}  // namespace repool::cli
