#include "hosts/inventory/classify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/error.hpp"
#include "model/identity.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::hosts {
namespace {

const NodeRecord* recorded_at(const Brief& brief, const std::string& endpoint) {
  const auto found = std::ranges::find_if(brief.record.nodes, [&](const NodeRecord& node) {
    return node.exists && !node.host.is_server() && node.host.login.endpoint == endpoint;
  });
  return found == brief.record.nodes.end() ? nullptr : &*found;
}

// Those of the recorded control nodes. Another repository may have a cluster of the same name.
std::set<std::string> own_authorities(const Brief& brief, const Census& servers,
                                      const std::map<std::string, Sight>& sights) {
  std::set<std::string> authorities;
  for (const auto& member : servers.members) {
    if (member.is_control() && !member.probe.authority.empty()) authorities.insert(member.probe.authority);
  }
  for (const auto& [endpoint, sight] : sights) {
    const auto* node = recorded_at(brief, endpoint);
    if (node == nullptr || node->identity.role != Role::Control || !sight.probe) continue;
    const auto& probe = *sight.probe;
    if (probe.claim && probe.claim->machine.identity == node->identity && !probe.authority.empty())
      authorities.insert(probe.authority);
  }
  return authorities;
}

// Whoever is root on a host can rewrite its claim, say to that of a control node.
bool contradicts_record(const Brief& brief, const Claim& claim) {
  const auto agrees = [&](const NodeRecord& node) {
    const auto& address = node.host.mesh_address;
    return node.host.login.endpoint == claim.endpoint && node.identity == claim.machine.identity &&
           (address.empty() || address == claim.mesh_address);
  };
  return recorded_at(brief, claim.endpoint) != nullptr && std::ranges::none_of(brief.record.nodes, agrees);
}

// The network has changed before the host became a node, so it has to be claimed anew.
bool has_void_claim(const Brief& brief, const Probe& probe) {
  return brief.pool_of(probe.claim->endpoint) != nullptr && !brief.is_in_network(probe.claim->mesh_address) &&
         probe.claim->machine.running && !probe.state.set_up && !probe.state.busy && !probe.began_to_join;
}

// Empty for a host that is ours or free.
std::string why_foreign(const Brief& brief, const std::string& endpoint, const Probe& probe,
                        const std::set<std::string>& authorities) {
  if (!probe.claim) {
    if (probe.kubernetes_sign.empty()) return "";
    return "it is part of another Kubernetes cluster: it has " + printable(probe.kubernetes_sign);
  }
  const auto& identity = probe.claim->machine.identity;
  const auto node = "it is node " + printable(identity.name);
  if (identity.cluster != brief.cluster)
    return fmt::format("{} of cluster {}", node, printable(identity.cluster));
  if (probe.claim->endpoint != endpoint)
    return fmt::format("{} already, as {}", node, printable(probe.claim->endpoint));
  if (!probe.kubernetes_sign.empty() && !probe.began_to_init && !probe.began_to_join && !probe.state.set_up)
    return "it was claimed, but has a Kubernetes that repool did not set up: " +
           printable(probe.kubernetes_sign);
  if (identity.spec_hash != host_hash(endpoint) || contradicts_record(brief, *probe.claim))
    return fmt::format("it says that {}, which is not what repool made it", node);
  // A recorded node may well have another file than its control nodes, while an authority is being rotated.
  const auto* recorded = recorded_at(brief, endpoint);
  if (recorded != nullptr && recorded->identity == identity) return "";
  if (!probe.authority.empty() && !authorities.empty() && !authorities.contains(probe.authority))
    return node + " of another cluster of the same name: its certificate authority differs";
  return "";
}

Member member_from(const std::string& endpoint, const Sight& sight, Machine machine, Probe probe) {
  auto& state = probe.state;
  state.contact = sight.contact;
  state.problem = sight.problem;
  state.withdrawn |= sight.notes.withdrawing;
  state.found.login = sight.login;
  state.found.host_key = sight.host_key;
  if (sight.contact != Contact::Answers && sight.notes.left_off) machine.running = false;
  return {std::move(machine), endpoint, std::move(probe), sight.notes.leaving};
}

// Its provider says who it is, and where. What its host says cannot change that.
Member member_from(const Brief& brief, const providers::CloudServer& listed, Sight sight) {
  const auto* recorded = brief.record_of(listed);
  if (sight.probe && sight.probe->claim && sight.probe->claim->machine.id != listed.machine.id) {
    sight = {.problem = "its host says that it is another machine; was its image made from a node?",
             .login = sight.login};
  }
  // Early in its first boot a server may show a key of its image's, so that is waited out like silence.
  if (sight.contact == Contact::KeyChanged) sight.contact = Contact::Silent;
  if (!listed.machine.running) {
    sight.contact = Contact::Silent;
    sight.problem = "its server is off";
  }
  const Probe unseen{.state = {.found = recorded == nullptr ? HostRecord() : recorded->host}};
  auto member = member_from(listed.server.address, sight, listed.machine, sight.probe.value_or(unseen));
  auto& found = member.probe.state.found;
  found.login = cloud_login(listed.server.address);
  found.server_id = listed.server.id;
  found.mesh_address = listed.mesh_address;
  if (found.host_key.empty()) found.host_key = brief.host_key_of(listed);
  // Some clouds give a server another address when it starts again.
  if (!found.mesh_key.empty() && is_ip_address(listed.server.address))
    found.mesh_endpoint = listed.server.address;
  member.server = listed.server;
  return member;
}

void add_servers(const Brief& brief, std::map<std::string, Sight>& sights, Census& census) {
  for (const auto& listed : brief.servers) {
    const auto& address = listed.server.address;
    Sight sight{.problem = address.empty() ? "it has no address" : "its SSH host key is not known"};
    if (auto seen = sights.extract(address)) sight = std::move(seen.mapped());
    census.members.push_back(member_from(brief, listed, std::move(sight)));
    if (brief.pool_of(address) == nullptr) continue;
    census.candidates[address] = {.foreign = true,
                                  .problem = "it is machine " + listed.machine.identity.name};
  }
}

}  // namespace

std::string Brief::ranges() const {
  return fmt::format("{} {} {}", network(), pod_network().pod_range, pod_network().service_range);
}

bool Brief::is_in_network(const std::string& address) const {
  const auto range = parse_range(network());
  const auto own = parse_range(address + "/32");
  return range && own && range->overlaps(*own);
}

const Pool* Brief::pool_of(const std::string& endpoint) const {
  if (!spec) return nullptr;
  const auto found =
      std::ranges::find_if(spec->pools, [&](const Pool& pool) { return pool.logins.contains(endpoint); });
  return found == spec->pools.end() ? nullptr : &*found;
}

const ClusterSpec& Brief::wanted() const {
  if (!spec) throw Error(fmt::format("cluster {} is not in the manifest", cluster));
  return *spec;
}

std::string Brief::mesh_address_of(const MachineIdentity& identity) const {
  const auto node = std::ranges::find(record.nodes, identity, &NodeRecord::identity);
  if (node == record.nodes.end() || !is_ip_address(node->host.mesh_address))
    throw Error("the status has no mesh address for it");
  return node->host.mesh_address;
}

const NodeRecord* Brief::record_of(const providers::CloudServer& server) const {
  const auto node = std::ranges::find(record.nodes, server.machine.identity, &NodeRecord::identity);
  return node != record.nodes.end() && node->host.server_id == server.server.id ? &*node : nullptr;
}

std::string Brief::host_key_of(const providers::CloudServer& server) const {
  const auto* node = record_of(server);
  return node == nullptr || node->host.host_key.empty() ? server.host_key : node->host.host_key;
}

Census take_census(const Brief& brief, std::map<std::string, Sight> sights) {
  Census census;
  add_servers(brief, sights, census);
  const auto authorities = own_authorities(brief, census, sights);
  for (const auto& [endpoint, sight] : sights) {
    const bool answers = sight.contact == Contact::Answers;
    const bool counts = answers || !sight.notes.let_go;
    const auto foreign = sight.probe ? why_foreign(brief, endpoint, *sight.probe, authorities) : "";
    const auto* recorded = recorded_at(brief, endpoint);
    if (counts && sight.probe && sight.probe->claim && foreign.empty() &&
        !has_void_claim(brief, *sight.probe)) {
      census.members.push_back(member_from(endpoint, sight, sight.probe->claim->machine, *sight.probe));
    } else if (counts && !sight.probe && recorded != nullptr) {
      const Machine machine{.id = unreachable_id(recorded->identity), .identity = recorded->identity};
      census.members.push_back(member_from(endpoint, sight, machine, {.state = {.found = recorded->host}}));
    } else {
      census.candidates[endpoint] = {.contact = sight.contact,
                                     .foreign = answers && !foreign.empty(),
                                     .problem = answers ? foreign : sight.problem,
                                     .host_key = sight.host_key};
    }
  }
  std::ranges::sort(census.members, {}, &Member::name);
  return census;
}

}  // namespace repool::hosts
