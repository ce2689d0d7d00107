#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/progress.hpp"
#include "cli/source.hpp"
#include "cli/stop_signals.hpp"
#include "cli/terminal.hpp"
#include "cli/wiring.hpp"
#include "report/status_report.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

std::string first_error(const manifest::Loaded& loaded) {
  const auto error =
      std::ranges::find(loaded.diagnostics, manifest::Diagnostic::Error, &manifest::Diagnostic::level);
  const auto place =
      error->line == 0 ? error->file : fmt::format("{}:{}:{}", error->file, error->line, error->column);
  return place + ": " + error->message;
}

struct Attempt {
  apply::Outcome outcome;
  bool invalid = false;
};

Attempt reconcile_latest(const Options& options, Source& source, Time deadline, const std::stop_token& stop) {
  auto checkout = source.fetch();
  log::info(fmt::format("reconciling commit {:.7} of {} by {}: {}", checkout.commit.id, source.url(),
                        checkout.commit.author, checkout.commit.subject));
  print_diagnostics(checkout.loaded.diagnostics);
  Progress progress;
  Wiring wiring(options.source, source.journal(), progress, stop);
  if (!checkout.loaded.desired) {
    return {apply::refuse_manifest(wiring.fleet(), checkout.origin, checkout.recorded,
                                   first_error(checkout.loaded)),
            true};
  }
  const apply::Assignment assignment{std::move(*checkout.loaded.desired), checkout.origin, deadline,
                                     [&] { return source.has_moved(checkout.commit); }};
  return {apply::reconcile(wiring.fleet(), assignment, checkout.recorded)};
}

Exit exit_code(const Options& options, const Attempt& attempt) {
  const auto any = [&](Phase phase) {
    return std::ranges::any_of(attempt.outcome.records,
                               [&](const auto& entry) { return entry.second.phase == phase; });
  };
  if (any(Phase::Failed)) return Exit::Failed;
  if (attempt.invalid || any(Phase::Refused)) return Exit::Refused;
  return attempt.outcome.unfinished && options.detailed_exit_code ? Exit::WorkRemains : Exit::Fine;
}

}  // namespace

Exit reconcile_command(const Options& options) {
  const auto stop = stop_on_signals();
  const Time deadline = system_now() + options.timeout;
  Source source(options, stop);
  Attempt attempt{{.unfinished = true}};
  try {
    do {
      attempt = reconcile_latest(options, source, deadline, stop);
    } while (attempt.outcome.superseded && !stop.stop_requested() && system_now() < deadline);
  } catch (const Unavailable&) {
    if (!stop.stop_requested()) throw;
  }
  const auto& records = attempt.outcome.records;
  for (const auto& [name, record] : records) {
    if (record.phase == Phase::Failed) log::error(name + ": " + record.message);
    for (const auto& risk : record.risks) {
      if (risk.severity == Severity::Blocker && !attempt.invalid)
        log::error(name + ": refused: " + risk.message);
    }
  }
  print_result(options.format == Format::Json ? report::status_json(records)
                                              : report::status_summary(records, style_of(Stream::Results)));
  for (const auto& name : attempt.outcome.destroyed) {
    if (options.format == Format::Text) print_result(name + ": Destroyed\n");
  }
  return exit_code(options, attempt);
}

}  // namespace repool::cli
