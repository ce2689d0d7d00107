#include "hosts/mesh/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::hosts {
namespace {

// A host that was let go can come back after its address has been given to another.
bool lost_its_address(const ClaimedHost& member, const HostContext& context) {
  bool given_away = false;
  for (const auto& node : context.record.nodes) {
    if (node.host.mesh_address != member.found().mesh_address) continue;
    if (node.identity.name == member.name()) return false;
    given_away = true;
  }
  return given_away;
}

bool is_in_mesh(const ClaimedHost& member, const HostContext& context) {
  const auto& found = member.found();
  return member.machine.running && is_mesh_key(found.mesh_key) && is_ip_address(found.mesh_endpoint) &&
         context.is_in_network(found.mesh_address) && !lost_its_address(member, context);
}

}  // namespace

std::string MeshConfig::digest() const {
  return sha256(ranges + "\n" + join(peers, "\n") + "\n\n" + join(api_servers, "\n")).substr(0, 16);
}

std::string own_pod_range(const ClaimedHost& host, const HostContext& context) {
  const auto& pods = context.pod_network();
  return pods.routed ? node_pod_range(pods.pod_range, context.network(), host.found().mesh_address) : "";
}

MeshConfig mesh_config_of(const ClaimedHost& host, const std::vector<ClaimedHost>& members,
                          const HostContext& context) {
  MeshConfig mesh_config{
      fmt::format("{} {} {}", host.found().mesh_address, context.ranges(), context.pod_network().routed)};
  for (const auto& member : members) {
    if (!is_in_mesh(member, context)) continue;
    const auto& found = member.found();
    if (member.is_control() && !member.state().withdrawn)
      mesh_config.api_servers.push_back(found.mesh_address);
    if (member.endpoint == host.endpoint) continue;
    const auto pods = own_pod_range(member, context);
    mesh_config.peers.push_back(fmt::format("{} {} {}/32{}{}", found.mesh_key, found.mesh_endpoint,
                                            found.mesh_address, pods.empty() ? "" : ",", pods));
  }
  return mesh_config;
}

bool is_mesh_outdated(const ClaimedHost& host, const std::vector<ClaimedHost>& members,
                      const HostContext& context) {
  return host.answers() && is_in_mesh(host, context) &&
         host.probe.mesh_config != mesh_config_of(host, members, context).digest();
}

}  // namespace repool::hosts
