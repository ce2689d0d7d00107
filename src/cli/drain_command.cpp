#include "apply/manual_drain.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/stop_signals.hpp"
#include "cli/terminal.hpp"
#include "kube/api_cluster.hpp"
#include "model/text.hpp"
#include "report/command_results.hpp"
#include "support/log.hpp"
#include "support/system_clock.hpp"

namespace repool::cli {
namespace {

apply::DrainOutcome run_drain(const Options& options) {
  SystemClock clock(stop_on_signals());
  Progress progress;
  const auto api = kube::open_cluster(kube::load_kubeconfig(options.kubeconfig), [&] { clock.wake(); });
  auto names = options.nodes;
  // As `kubectl get nodes -o name` prints them.
  for (auto& name : names) name = name.starts_with("node/") ? name.substr(name.find('/') + 1) : name;
  return apply::drain_nodes(*api, clock, progress, names, options.drain);
}

}  // namespace

Exit drain_command(const Options& options) {
  const auto outcome = run_drain(options);
  for (const auto& wait : outcome.waits) log::error("not finished: " + wait.message);
  if (!outcome.waits.empty()) log::info("the cordons stay; `kubectl uncordon NODE` lifts one");
  print_result(options.format == Format::Json
                   ? report::drain_json(outcome.drained, outcome.waits)
                   : report::drain_text(outcome.drained, outcome.waits, style_of(Stream::Results)));
  return outcome.waits.empty() ? Exit::Fine : Exit::Failed;
}

}  // namespace repool::cli
