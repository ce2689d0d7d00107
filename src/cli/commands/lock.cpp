#include "apply/nodes/lock.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/common/any_cluster.hpp"
#include "cli/common/local_user.hpp"
#include "cli/common/terminal.hpp"
#include "kube/api_cluster.hpp"
#include "kube/client/whoami.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "report/lock_report.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

std::string checked_reason(std::string_view given) {
  std::string reason(trim(given));
  if (reason.empty())
    throw Error("lock needs --reason TEXT, for whoever finds a rollout waiting for the node");
  if (reason.size() > longest_lock_reason)
    throw Error(fmt::format("--reason has {} bytes, and may have {}", reason.size(), longest_lock_reason));
  if (printable(reason) != reason)
    throw Error("--reason must be one line of UTF-8 text, with no control characters");
  return reason;
}

// A team often shares one login to the cluster, and a CI job's local name says nothing, so both are given.
std::string locker_of(const kube::Connection& connection) {
  const auto local = local_user();
  const auto login = kube::whoami(connection);
  if (local.empty() || login.empty()) return local + login;
  return local == login ? local : local + " as " + login;
}

Exit print_lock_changes(const Options& options, const std::vector<LockChange>& changes) {
  print_result(options.format == Format::Json ? report::locks_json(changes)
                                              : report::locks_text(changes, style_of(Stream::Results)));
  const auto failed = [](const LockChange& change) { return !change.error.empty(); };
  for (const auto& change : changes) {
    if (failed(change)) print_error(fmt::format("node {}: {}", change.node, change.error));
  }
  return std::ranges::any_of(changes, failed) ? Exit::Failed : Exit::Fine;
}

}  // namespace

Exit lock_command(const Options& options) {
  const auto reason = checked_reason(options.lock.reason);
  const auto connection = kube::load_kubeconfig(options.any_cluster.kubeconfig);
  const LockNote note{reason, locker_of(connection), std::chrono::floor<std::chrono::seconds>(system_now())};
  return print_lock_changes(
      options, apply::lock_nodes(*kube::open_cluster(connection, {}), node_names(options), note));
}

Exit unlock_command(const Options& options) {
  const auto api = kube::open_cluster(kube::load_kubeconfig(options.any_cluster.kubeconfig), {});
  return print_lock_changes(options, apply::unlock_nodes(*api, node_names(options)));
}

}  // namespace repool::cli
