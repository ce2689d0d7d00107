#include "cli/source/control_hosts.hpp"

#include <fmt/format.h>

#include "cli/source/host_access.hpp"
#include "diff/diff.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"

namespace repool::cli {
namespace {

// Any one control node will do, so only a lack of all their keys is an error.
void require_a_key(const secrets::Needs& needs, secrets::Resolver& resolver) {
  const auto problems = secrets::unmet(needs, resolver);
  if (!needs.empty() && problems.size() == needs.size()) throw Error(join(problems, " "));
}

// No other host is of use, so none has to be asked, or to have its key at hand.
ClusterRecord with_control_hosts_only(ClusterRecord record) {
  std::erase_if(record.nodes, [](const NodeRecord& node) {
    return node.identity.role != Role::Control || node.host.login.endpoint.empty();
  });
  return record;
}

}  // namespace

void with_control_hosts(const Options& options, const std::string& name, const ControlHostsUse& use) {
  Source source(options, remote_of(options.source));
  HostAccess access(options, source);
  const auto commit = source.fetch();
  const auto loaded = source.load(commit);
  const auto records = source.status_store().read();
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
  access.use(commit, loaded);
  if (const auto known = with_control_hosts_only(record_or_blank(record, name)); !known.nodes.empty()) {
    if (const auto problem = access.lack_of_ssh_key(&known)) throw Error(*problem);
    require_a_key(secrets::recorded_needs(&known), access.resolver());
    auto recorded_hosts = access.host_options(HostScope::RecordedHosts);
    recorded_hosts.clouds.open = [](const std::string&, const CloudProvider&) { return nullptr; };
    return use(std::move(recorded_hosts), {name, spec, &known});
  }
  const auto needs = secrets::needs_of(spec, nullptr);
  // A cluster that is only in a sandbox has providers too.
  const bool may_have_servers = spec != nullptr && !spec->providers.empty() && !options.hosts.ssh_key.empty();
  if (needs.empty() && !may_have_servers)
    throw Error(fmt::format("cluster {} has no hosts; if it is in a sandbox, give --sandbox DIR", name));
  require_a_key(needs, access.resolver());
  use(access.host_options(HostScope::AllHosts), {name, spec, record});
}

}  // namespace repool::cli
