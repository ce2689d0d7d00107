#include "tests/e2e/commands/static_project.hpp"

#include <fmt/format.h>

#include <set>

#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::test {

StaticProject::StaticProject() : Project("shop") {
  folder.write("ssh_config", "ProxyCommand sh -c 'echo %h >>" + file("dialled") + "'\n");
  folder.write("dialled", "");
  REQUIRE(run_process({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file("key")}}, 1min).exit_code ==
          0);
  folder.write("secrets/login/privatekey", read_file(file("key")));
}

std::string StaticProject::manifest(const Lines& hosts, const std::string& secret) {
  Lines nodes;
  for (const auto& host : hosts)
    nodes.push_back(fmt::format("{{endpoint: {}, secretRef: {{name: {}, namespace: infra}}}}", host, secret));
  return fmt::format(R"(apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {{name: infra}}
spec:
  nodePools:
    static: [{{name: control, nodes: [{}]}}]
  kubernetes:
    clusters:
      - {{name: shop, version: 1.34.3, network: 192.168.2.0/24, pools: {{control: [control], compute: []}}}}
)",
                     join(nodes, ", "));
}

ProcessResult StaticProject::real(const Lines& arguments) const {
  auto command = repool_command(arguments);
  command.environment.insert({{"REPOOL_REPO", remote()},
                              {"REPOOL_CACHE_DIR", file("cache")},
                              {"REPOOL_SECRETS", file("secrets")},
                              {"REPOOL_SSH_CONFIG", file("ssh_config")}});
  return run_process(command, 5min);
}

Lines StaticProject::dialled() const {
  const auto lines = split(read_file(file("dialled")), '\n');
  folder.write("dialled", "");
  std::set<std::string> hosts(lines.begin(), lines.end());
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

}  // namespace repool::test
