#include "hosts/mesh/config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::hosts {
namespace {

// A host that was let go can come back after its address has been given to another.
bool lost_its_address(const Member& member, const Brief& brief) {
  bool given_away = false;
  for (const auto& node : brief.record.nodes) {
    if (node.host.mesh_address != member.found().mesh_address) continue;
    if (node.identity.name == member.name()) return false;
    given_away = true;
  }
  return given_away;
}

bool is_in_mesh(const Member& member, const Brief& brief) {
  const auto& found = member.found();
  return member.machine.running && is_mesh_key(found.mesh_key) && is_ip_address(found.mesh_endpoint) &&
         brief.is_in_network(found.mesh_address) && !lost_its_address(member, brief);
}

}  // namespace

std::string Wiring::digest() const {
  return sha256(ranges + "\n" + join(peers, "\n") + "\n\n" + join(api_servers, "\n")).substr(0, 16);
}

std::string own_pod_range(const Member& host, const Brief& brief) {
  const auto& pods = brief.pod_network();
  return pods.routed ? node_pod_range(pods.pod_range, brief.network(), host.found().mesh_address) : "";
}

Wiring wiring_of(const Member& host, const std::vector<Member>& members, const Brief& brief) {
  Wiring wiring{
      fmt::format("{} {} {}", host.found().mesh_address, brief.ranges(), brief.pod_network().routed)};
  for (const auto& member : members) {
    if (!is_in_mesh(member, brief)) continue;
    const auto& found = member.found();
    if (member.is_control() && !member.state().withdrawn) wiring.api_servers.push_back(found.mesh_address);
    if (member.endpoint == host.endpoint) continue;
    const auto pods = own_pod_range(member, brief);
    wiring.peers.push_back(fmt::format("{} {} {}/32{}{}", found.mesh_key, found.mesh_endpoint,
                                       found.mesh_address, pods.empty() ? "" : ",", pods));
  }
  return wiring;
}

bool is_miswired(const Member& host, const std::vector<Member>& members, const Brief& brief) {
  return host.answers() && is_in_mesh(host, brief) &&
         host.probe.wiring != wiring_of(host, members, brief).digest();
}

}  // namespace repool::hosts
