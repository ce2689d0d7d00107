#include "sandbox/client/sandbox.hpp"

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "model/text.hpp"
#include "report/command_results.hpp"
#include "sandbox/client/setup.hpp"
#include "sandbox/supervisor/supervisor.hpp"

namespace repool::cli {

Exit sandbox_setup_command(const Options& /*options*/) { sandbox::run_setup(); }

Exit sandbox_up_command(const Options& options) {
  const auto folder = std::filesystem::absolute(options.source.sandbox);
  sandbox::up(folder, {std::filesystem::read_symlink("/proc/self/exe"), "sandbox", "serve", folder});
  print_result("The sandbox is up. Use it with --sandbox " +
               printable(shell_word(options.source.sandbox.string())) + "\n");
  return Exit::Fine;
}

Exit sandbox_down_command(const Options& options) {
  sandbox::down(options.source.sandbox);
  print_result("The sandbox is down.\n");
  return Exit::Fine;
}

Exit sandbox_machines_command(const Options& options) {
  const auto machines = sandbox::machines(options.source.sandbox);
  print_result(options.format == Format::Json ? report::machines_json(machines)
                                              : report::machines_text(machines));
  return Exit::Fine;
}

Exit sandbox_serve_command(const Options& options) {
  sandbox::serve(options.source.sandbox);
  return Exit::Fine;
}

}  // namespace repool::cli
