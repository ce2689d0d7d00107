#include <fmt/format.h>

#include <set>

#include "cli/commands/commands.hpp"
#include "cli/common/progress.hpp"
#include "cli/common/stop_signals.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/backup_file.hpp"
#include "cli/source/restoration.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/activity.hpp"

namespace repool::cli {
namespace {

// Those to which a backup is encrypted by default.
std::vector<std::string> control_keys(HostAccess& access, const ClusterSpec& spec,
                                      const ClusterRecord& record) {
  std::set<SecretRef> secrets{SecretRef()};  // That of cloud machines.
  for (const auto& node : record.nodes) {
    if (node.identity.role == Role::Control) secrets.insert(node.host.login.secret);
  }
  for (const auto& pool : spec.pools) {
    for (const auto& [endpoint, login] : pool.logins) {
      if (pool.role == Role::Control) secrets.insert(login.secret);
    }
  }
  std::vector<std::string> keys;
  for (const auto& secret : secrets) {
    try {
      keys.push_back(access.host_options(HostScope::RecordedHosts).private_key(secret));
    } catch (const Error& error) {
      log::debug(error.what());
    }
  }
  return keys;
}

Exit refuse(const std::string& cluster, const std::vector<std::string>& reasons) {
  for (const auto& reason : reasons) log_about(log::Level::Error, cluster, "refused: " + reason);
  return Exit::Refused;
}

}  // namespace

Exit restore_command(const Options& options) {
  if (!options.source.sandbox.empty()) throw Error("restore is for a real cluster, not for a sandbox");
  const auto& given = options.restore;
  auto narrowed = options;
  narrowed.source.cluster = given.cluster;
  const auto stop = stop_on_signals();
  Progress progress;
  // The cluster's keys go to a host that the commit names, so it has to be one that reconcile would apply.
  GitRevisions revisions(narrowed, progress, stop, "restoring with");
  const auto revision = revisions.read();
  if (!revision.desired) return refuse(given.cluster, {"the commit cannot be applied."});
  const auto* spec = diff::find_spec(*revision.desired, given.cluster);
  if (spec == nullptr)
    throw Error(fmt::format("cluster {} is not in the manifest", printable(given.cluster)));

  auto tar = read_backup(given.archive, given.identity, [&] {
    return control_keys(revisions.access(), *spec,
                        record_or_blank(find_record(revision.recorded, given.cluster), given.cluster));
  });
  hosts::Archive archive;
  as_activity("use " + printable(given.archive.string()),
              [&] { archive = hosts::check_archive(std::move(tar)); });

  const auto outcome = Restoration(narrowed, revisions, revision, progress, stop).run(archive);
  if (outcome.node.empty()) return refuse(given.cluster, outcome.refusals);
  print_result(fmt::format("{}: restored on {}. Run `{} reconcile` to bring back the rest.\n", given.cluster,
                           outcome.node, options.program));
  return Exit::Fine;
}

}  // namespace repool::cli
