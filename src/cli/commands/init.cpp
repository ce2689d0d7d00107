#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/init/new_files.hpp"
#include "cli/init/starter.hpp"
#include "report/starter_report.hpp"

namespace repool::cli {

Exit init_command(const Options& options) {
  const std::filesystem::path folder = options.init.path.empty() ? "." : options.init.path;
  const auto files = starter::starter_files(options.init.starter);
  starter::write_new_files(folder, files);
  print_result(options.format == Format::Json
                   ? report::starter_json(folder, files)
                   : starter::next_steps(options.init.starter, folder, files, options.program));
  return Exit::Fine;
}

}  // namespace repool::cli
