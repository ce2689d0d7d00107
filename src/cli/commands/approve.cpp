#include <fmt/format.h>

#include "apply/status/approval.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/local_user.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/source.hpp"
#include "model/text.hpp"
#include "report/status_report.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

std::string approver(const Options& options) {
  constexpr std::size_t longest_name = 100;
  const auto name = options.approve.by.empty() ? local_user() : std::string(trim(options.approve.by));
  if (name.empty()) throw Error("say who approves, with --by NAME");
  if (name.size() > longest_name || printable(name) != name)
    throw Error(fmt::format("--by must be one line of text, of at most {} bytes", longest_name));
  return name;
}

}  // namespace

Exit approve_command(const Options& options) {
  // A run that only finds the canary waiting holds the lease for a moment.
  constexpr int attempts = 10;
  const apply::Approval approval{options.approve.cluster, approver(options), options.approve.retry};
  Source source(options, remote_of(options.source));
  for (int attempt = 1;; ++attempt) {
    const auto result = apply::approve(source.status_store(), approval, system_now());
    if (const auto* record = std::get_if<ClusterRecord>(&result)) {
      print_result(
          options.format == Format::Json
              ? report::status_json({{record->name, *record}})
              : printable(fmt::format("{}: {}. The next reconcile goes on.", record->name, record->message)) +
                    "\n");
      return Exit::Fine;
    }
    if (attempt == attempts) {
      throw Error(fmt::format("{} holds the lease of cluster {}; try again when that run has ended",
                              printable(std::get<apply::LeaseHolder>(result).name),
                              printable(approval.cluster)));
    }
    pause_unless_stopped(1s, {});
  }
}

}  // namespace repool::cli
