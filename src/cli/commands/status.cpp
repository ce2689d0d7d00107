#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/source.hpp"
#include "report/status_report.hpp"
#include "sandbox/client/sandbox.hpp"

namespace repool::cli {

Exit status_command(const Options& options) {
  const auto records = Source(options, remote_of(options.source)).records();
  if (records.empty() && !options.source.cluster.empty()) {
    throw Error("cluster " + options.source.cluster + " has no status");
  }
  print_result(options.format == Format::Json ? report::status_json(records)
               : options.format == Format::Markdown
                   ? report::status_readme(records)
                   : report::status_text(records, style_of(Stream::Results)));
  if (records.empty() && options.source.sandbox.empty())
    print_aside("For a sandbox's status, add --sandbox DIR.\n");
  const bool gone = !options.source.sandbox.empty() && !sandbox::is_up(options.source.sandbox);
  if (gone) print_aside("The sandbox is not up, so this is only its last recorded status.\n");
  const bool converged =
      std::ranges::all_of(records, [](const auto& entry) { return entry.second.phase == Phase::Converged; });
  return options.detailed_exit_code && (records.empty() || !converged) ? Exit::WorkRemains : Exit::Fine;
}

}  // namespace repool::cli
