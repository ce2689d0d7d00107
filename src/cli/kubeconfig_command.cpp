#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/error.hpp"
#include "sandbox/sandbox.hpp"

namespace repool::cli {

Exit kubeconfig_command(const Options& options) {
  if (options.source.sandbox.empty())
    throw Error("--sandbox DIR is needed: repool has clusters only in its sandbox");
  print_result(sandbox::kubeconfig(options.source.sandbox, options.cluster));
  return Exit::Fine;
}

}  // namespace repool::cli
