#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/common/terminal.hpp"
#include "cli/source/control_hosts.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "sandbox/client/sandbox.hpp"

namespace repool::cli {
namespace {

std::optional<hosts::UserLogin> login_of(const Options& options) {
  const auto& given = options.kubeconfig;
  if (!given.user) {
    // Whoever forgets --user must not hand out the administrator's login.
    if (!given.groups.empty() || given.ttl) throw Error("--group and --ttl go with --user");
    return std::nullopt;
  }
  if (!options.source.sandbox.empty())
    throw Error("--user is for a real cluster; a sandbox has only its administrator");
  hosts::UserLogin login{*given.user, given.groups, given.ttl.value_or(usual_login_ttl)};
  if (login.ttl < 1min || login.ttl > 24h * 30)
    throw Error("--ttl must be 1m to 720h, since a certificate cannot be revoked");
  const auto is_name = [](const std::string& name) { return !name.empty() && name == printable(name); };
  if (!is_name(login.name)) throw Error("--user must be a name, in printable text");
  for (const auto& group : login.groups) {
    if (!is_name(group) || group.find_first_of(",\"") != std::string::npos)
      throw Error("--group must be one name, with no comma or quote; repeat the flag for more");
    if (group == "system:masters") {
      throw Error(
          "--group system:masters passes by RBAC, so that login could not be ended before it expires; "
          "bind the role cluster-admin to another group");
    }
  }
  return login;
}

}  // namespace

Exit kubeconfig_command(const Options& options) {
  const auto& source = options.source;
  if (source.sandbox.empty() && source.remote.url.empty())
    throw Error("kubeconfig needs --repo URL for a real cluster, or --sandbox DIR");
  const auto login = login_of(options);
  if (!source.sandbox.empty()) {
    print_result(sandbox::kubeconfig(source.sandbox, options.kubeconfig.cluster));
    return Exit::Fine;
  }
  with_control_hosts(options, options.kubeconfig.cluster,
                     [&](hosts::Options hosts, const apply::ClusterContext& context) {
                       print_result(hosts::kubeconfig(std::move(hosts), context, login));
                     });
  return Exit::Fine;
}

}  // namespace repool::cli
