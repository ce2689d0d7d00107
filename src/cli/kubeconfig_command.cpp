#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/host_access.hpp"
#include "cli/terminal.hpp"
#include "diff/diff.hpp"
#include "diff/inventory.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "sandbox/sandbox.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

// Any one control node will do, so only a lack of all their keys is an error.
void require_a_key(const secrets::Needs& needs, secrets::Resolver& resolver) {
  const auto problems = secrets::unmet(needs, resolver);
  if (problems.size() == needs.size()) throw Error(join(problems, " "));
}

bool has_recorded_hosts(const ClusterRecord* record) {
  const auto has_host = [](const NodeRecord& node) { return !node.host.login.endpoint.empty(); };
  return record != nullptr && std::ranges::any_of(record->nodes, has_host);
}

std::string real_kubeconfig(const Options& options) {
  const auto& name = options.cluster;
  Source source(options, remote_of(options.source));
  HostAccess access(options, source);
  const auto commit = source.fetch();
  const auto loaded = manifest::load(source.repository().read_files(commit, source.path()), source.path());
  const auto records = source.journal().read();
  const auto* spec = loaded.desired ? diff::find_spec(*loaded.desired, name) : nullptr;
  const auto* record = find_record(records, name);
  if (!loaded.desired)
    log::warning("the manifests are not valid, so only the status is used, without the policy's apiEndpoint");
  if (spec == nullptr && record == nullptr) {
    const auto names =
        diff::cluster_names({.clusters = loaded.desired.value_or(Desired()).clusters}, records);
    throw Error(fmt::format("there is no cluster {}; the manifests and the status have {}", name,
                            names.empty() ? "none" : list_some({names.begin(), names.end()}, 10)));
  }
  const apply::Briefing briefing{name, spec, record};
  const auto reach = has_recorded_hosts(record) ? Reach::RecordedHosts : Reach::AllHosts;
  const auto needs =
      reach == Reach::RecordedHosts ? secrets::recorded_needs(record) : secrets::needs_of(spec, nullptr);
  // A cluster that is only in a sandbox has providers too.
  const bool may_have_servers =
      !providers::providers_of(briefing).empty() && (record != nullptr || !options.ssh_key.empty());
  if (needs.empty() && !may_have_servers)
    throw Error(fmt::format("cluster {} has no hosts; if it is in a sandbox, give --sandbox DIR", name));
  access.use(commit, loaded);
  if (!may_have_servers) require_a_key(needs, access.resolver());
  return hosts::kubeconfig(access.host_options(reach), briefing);
}

}  // namespace

Exit kubeconfig_command(const Options& options) {
  const auto& source = options.source;
  if (source.sandbox.empty() && source.remote.url.empty())
    throw Error("kubeconfig needs --repo URL for a real cluster, or --sandbox DIR");
  print_result(source.sandbox.empty() ? real_kubeconfig(options)
                                      : sandbox::kubeconfig(source.sandbox, options.cluster));
  return Exit::Fine;
}

}  // namespace repool::cli
