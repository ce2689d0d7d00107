#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/control_hosts.hpp"
#include "cli/source/host_access.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::cli {

Exit backup_command(const Options& options) {
  if (!options.source.sandbox.empty()) throw Error("backup is for a real cluster, not for a sandbox");
  check_backup_options(options);
  with_control_hosts(options, options.backup.cluster,
                     [](hosts::Options hosts, const apply::ClusterContext& context) {
                       print_result(printable(hosts::take_backup(std::move(hosts), context)) + "\n");
                     });
  return Exit::Fine;
}

}  // namespace repool::cli
