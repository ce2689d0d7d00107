#include "git/status/history.hpp"

#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/source.hpp"
#include "diff/scope.hpp"
#include "model/error.hpp"
#include "report/history_report.hpp"
#include "sandbox/client/sandbox.hpp"

namespace repool::cli {
namespace {

// The same clusters as `status` shows.
git::HistoryQuery history_query(const SourceOptions& source, const std::string& path) {
  git::HistoryQuery query{.sandbox_id = source.sandbox.empty() ? "" : sandbox::id(source.sandbox),
                          .cluster = source.cluster};
  if (!source.cluster.empty() || path == ".") return query;
  query.includes = [path](const ClusterRecord& record) {
    Desired nothing;
    Recorded records{{record.name, record}};
    diff::keep_to_source({.path = path}, nothing, records);
    return !records.empty();
  };
  return query;
}

}  // namespace

Exit history_command(const Options& options) {
  Source source(options, remote_of(options.source));
  auto query = history_query(options.source, source.path());
  const auto limit = static_cast<std::size_t>(options.history.limit);
  query.limit = limit == 0 ? 0 : limit + 1;
  auto entries = git::read_history(source.repository(), query);
  const bool more = limit > 0 && entries.size() > limit;
  if (more) entries.pop_back();

  const bool may_be_in_sandbox = entries.empty() && options.source.sandbox.empty();
  if (entries.empty() && !query.cluster.empty()) {
    throw Error(fmt::format("cluster {} has no history{}", query.cluster,
                            may_be_in_sandbox ? "; if it is in a sandbox, add --sandbox DIR" : ""));
  }
  print_result(options.format == Format::Json ? report::history_json(entries, more)
                                              : report::history_text(entries, style_of(Stream::Results)));
  if (may_be_in_sandbox) print_aside("For a sandbox's history, add --sandbox DIR.\n");
  if (more && options.format == Format::Text) print_aside("There is more; --limit 0 shows all.\n");
  return Exit::Fine;
}

}  // namespace repool::cli
