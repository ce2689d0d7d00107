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

const NodeRecord* recorded_at(const HostContext& context, const std::string& endpoint) {
  const auto found = std::ranges::find_if(context.record.nodes, [&](const NodeRecord& node) {
    return node.exists && !node.host.is_server() && node.host.login.endpoint == endpoint;
  });
  return found == context.record.nodes.end() ? nullptr : &*found;
}

// Those of the recorded control nodes. Another repository may have a cluster of the same name.
std::set<std::string> own_authorities(const HostContext& context, const Classification& servers,
                                      const std::map<std::string, ProbeResult>& probe_results) {
  std::set<std::string> authorities;
  for (const auto& member : servers.members) {
    if (member.is_control() && !member.probe.authority.empty()) authorities.insert(member.probe.authority);
  }
  for (const auto& [endpoint, probe_result] : probe_results) {
    const auto* node = recorded_at(context, endpoint);
    if (node == nullptr || node->identity.role != Role::Control || !probe_result.probe) continue;
    const auto& probe = *probe_result.probe;
    if (probe.claim && probe.claim->machine.identity == node->identity && !probe.authority.empty())
      authorities.insert(probe.authority);
  }
  return authorities;
}

// Whoever is root on a host can rewrite its claim, say to that of a control node.
bool contradicts_record(const HostContext& context, const Claim& claim) {
  const auto agrees = [&](const NodeRecord& node) {
    const auto& address = node.host.mesh_address;
    return node.host.login.endpoint == claim.endpoint && node.identity == claim.machine.identity &&
           (address.empty() || address == claim.mesh_address);
  };
  return recorded_at(context, claim.endpoint) != nullptr &&
         std::ranges::none_of(context.record.nodes, agrees);
}

// The network has changed before the host became a node, so it has to be claimed anew.
bool has_void_claim(const HostContext& context, const Probe& probe) {
  return context.pool_of(probe.claim->endpoint) != nullptr &&
         !context.is_in_network(probe.claim->mesh_address) && probe.claim->machine.running &&
         !probe.state.set_up && !probe.state.busy && !probe.began_to_join;
}

// Empty for a host that is ours or free.
std::string why_foreign(const HostContext& context, const std::string& endpoint, const Probe& probe,
                        const std::set<std::string>& authorities) {
  if (!probe.claim) {
    if (probe.kubernetes_sign.empty()) return "";
    return "it is part of another Kubernetes cluster: it has " + printable(probe.kubernetes_sign);
  }
  const auto& identity = probe.claim->machine.identity;
  const auto node = "it is node " + printable(identity.name);
  if (identity.cluster != context.cluster)
    return fmt::format("{} of cluster {}", node, printable(identity.cluster));
  if (probe.claim->endpoint != endpoint)
    return fmt::format("{} already, as {}", node, printable(probe.claim->endpoint));
  if (!probe.kubernetes_sign.empty() && !probe.began_to_init && !probe.began_to_join && !probe.state.set_up)
    return "it was claimed, but has a Kubernetes that repool did not set up: " +
           printable(probe.kubernetes_sign);
  if (identity.spec_hash != host_hash(endpoint) || contradicts_record(context, *probe.claim))
    return fmt::format("it says that {}, which is not what repool made it", node);
  // A recorded node may well have another file than its control nodes, while an authority is being rotated.
  const auto* recorded = recorded_at(context, endpoint);
  if (recorded != nullptr && recorded->identity == identity) return "";
  if (!probe.authority.empty() && !authorities.empty() && !authorities.contains(probe.authority))
    return node + " of another cluster of the same name: its certificate authority differs";
  return "";
}

ClaimedHost member_from(const std::string& endpoint, const ProbeResult& probe_result, Machine machine,
                        Probe probe) {
  auto& state = probe.state;
  state.contact = probe_result.contact;
  state.problem = probe_result.problem;
  state.withdrawn |= probe_result.pending_ops.withdrawing;
  state.found.login = probe_result.login;
  state.found.host_key = probe_result.host_key;
  if (probe_result.contact != Contact::Answers && probe_result.pending_ops.left_off) machine.running = false;
  return {std::move(machine), endpoint, std::move(probe), probe_result.pending_ops.leaving};
}

// Its provider says who it is, and where. What its host says cannot change that.
ClaimedHost member_from(const HostContext& context, const providers::CloudServer& listed,
                        ProbeResult probe_result) {
  const auto* recorded = context.record_of(listed);
  if (probe_result.probe && probe_result.probe->claim &&
      probe_result.probe->claim->machine.id != listed.machine.id) {
    probe_result = {.problem = "its host says that it is another machine; was its image made from a node?",
                    .login = probe_result.login};
  }
  // Early in its first boot a server may show a key of its image's, so that is waited out like silence.
  if (probe_result.contact == Contact::KeyChanged) probe_result.contact = Contact::Silent;
  if (!listed.machine.running) {
    probe_result.contact = Contact::Silent;
    probe_result.problem = "its server is off";
  }
  const Probe unseen{.state = {.found = recorded == nullptr ? HostRecord() : recorded->host}};
  auto member =
      member_from(listed.server.address, probe_result, listed.machine, probe_result.probe.value_or(unseen));
  auto& found = member.probe.state.found;
  found.login = cloud_login(listed.server.address);
  found.server_id = listed.server.id;
  found.mesh_address = listed.mesh_address;
  if (found.host_key.empty()) found.host_key = context.host_key_of(listed);
  // Some clouds give a server another address when it starts again.
  if (!found.mesh_key.empty() && is_ip_address(listed.server.address))
    found.mesh_endpoint = listed.server.address;
  member.server = listed.server;
  return member;
}

void add_servers(const HostContext& context, std::map<std::string, ProbeResult>& probe_results,
                 Classification& classification) {
  for (const auto& listed : context.servers) {
    const auto& address = listed.server.address;
    ProbeResult probe_result{.problem =
                                 address.empty() ? "it has no address" : "its SSH host key is not known"};
    if (auto seen = probe_results.extract(address)) probe_result = std::move(seen.mapped());
    classification.members.push_back(member_from(context, listed, std::move(probe_result)));
    if (context.pool_of(address) == nullptr) continue;
    classification.candidates[address] = {.foreign = true,
                                          .problem = "it is machine " + listed.machine.identity.name};
  }
}

}  // namespace

std::string HostContext::ranges() const {
  return fmt::format("{} {} {}", network(), pod_network().pod_range, pod_network().service_range);
}

bool HostContext::is_in_network(const std::string& address) const {
  const auto range = parse_range(network());
  const auto own = parse_range(address + "/32");
  return range && own && range->overlaps(*own);
}

const Pool* HostContext::pool_of(const std::string& endpoint) const {
  if (!spec) return nullptr;
  const auto found =
      std::ranges::find_if(spec->pools, [&](const Pool& pool) { return pool.logins.contains(endpoint); });
  return found == spec->pools.end() ? nullptr : &*found;
}

const ClusterSpec& HostContext::wanted() const {
  if (!spec) throw Error(fmt::format("cluster {} is not in the manifest", cluster));
  return *spec;
}

std::string HostContext::mesh_address_of(const MachineIdentity& identity) const {
  const auto node = std::ranges::find(record.nodes, identity, &NodeRecord::identity);
  if (node == record.nodes.end() || !is_ip_address(node->host.mesh_address))
    throw Error("the status has no mesh address for it");
  return node->host.mesh_address;
}

const NodeRecord* HostContext::record_of(const providers::CloudServer& server) const {
  const auto node = std::ranges::find(record.nodes, server.machine.identity, &NodeRecord::identity);
  return node != record.nodes.end() && node->host.server_id == server.server.id ? &*node : nullptr;
}

std::string HostContext::host_key_of(const providers::CloudServer& server) const {
  const auto* node = record_of(server);
  return node == nullptr || node->host.host_key.empty() ? server.host_key : node->host.host_key;
}

Classification classify(const HostContext& context, std::map<std::string, ProbeResult> probe_results) {
  Classification classification;
  add_servers(context, probe_results, classification);
  const auto authorities = own_authorities(context, classification, probe_results);
  for (const auto& [endpoint, probe_result] : probe_results) {
    const bool answers = probe_result.contact == Contact::Answers;
    const bool counts = answers || !probe_result.pending_ops.let_go;
    const auto foreign =
        probe_result.probe ? why_foreign(context, endpoint, *probe_result.probe, authorities) : "";
    const auto* recorded = recorded_at(context, endpoint);
    if (counts && probe_result.probe && probe_result.probe->claim && foreign.empty() &&
        !has_void_claim(context, *probe_result.probe)) {
      classification.members.push_back(
          member_from(endpoint, probe_result, probe_result.probe->claim->machine, *probe_result.probe));
    } else if (counts && !probe_result.probe && recorded != nullptr) {
      const Machine machine{.id = unreachable_id(recorded->identity), .identity = recorded->identity};
      classification.members.push_back(
          member_from(endpoint, probe_result, machine, {.state = {.found = recorded->host}}));
    } else {
      classification.candidates[endpoint] = {.contact = probe_result.contact,
                                             .foreign = answers && !foreign.empty(),
                                             .problem = answers ? foreign : probe_result.problem,
                                             .host_key = probe_result.host_key};
    }
  }
  std::ranges::sort(classification.members, {}, &ClaimedHost::name);
  return classification;
}

}  // namespace repool::hosts
