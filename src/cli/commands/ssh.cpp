#include "hosts/ssh/ssh.hpp"

#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/source/host_access.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/activity.hpp"

namespace repool::cli {
namespace {

const NodeRecord& find_node(const Recorded& records, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [cluster, record] : records) {
    for (const auto& node : record.nodes) {
      if (node.identity.name == name) return node;
      names.push_back(node.identity.name);
    }
  }
  throw Error(fmt::format("the status has no node {}; it has {}", printable(name),
                          names.empty() ? "none" : list_some(names, 10)));
}

}  // namespace

Exit ssh_command(const Options& options) {
  if (!options.source.sandbox.empty()) throw Error("a sandbox's machines are simulated, and have no SSH");
  Source source(options, remote_of(options.source));
  HostAccess access(options, source);
  const auto commit = source.fetch();
  access.use(commit, source.load(commit));
  const auto records = source.records();
  const auto& node = find_node(records, options.ssh.node);
  if (node.host.login.endpoint.empty() || node.host.host_key.empty())
    throw Error(fmt::format("the status has no address and host key for node {} yet", node.identity.name));
  const auto hosts = access.host_options(HostScope::RecordedHosts);
  hosts::SshLink link({hosts.private_key, hosts.ssh_config}, node.host.login, node.host.host_key);
  int status = 0;
  as_activity(fmt::format("log in to {} ({})", node.identity.name, node.host.login.endpoint),
              [&] { status = link.attach(options.ssh.command); });
  return static_cast<Exit>(status);
}

}  // namespace repool::cli
