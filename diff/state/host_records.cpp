#include "diff/state/host_records.hpp"

#include <map>
#include <set>

#include "model/ipv4.hpp"

namespace repool::diff {
namespace {

using Pins = std::map<std::string_view, std::string_view>;  // Host keys by endpoint.

Pins recorded_pins(const ClusterRecord* record) {
  Pins pins;
  if (record == nullptr) return pins;
  for (const auto& node : record->nodes) {
    const auto& host = node.host;
    if (!host.is_server() && !host.host_key.empty()) pins.emplace(host.login.endpoint, host.host_key);
  }
  return pins;
}

// A host keeps its pin from its first contact on, also while it moves from one pool to another.
std::string pinned_key(const Inventory& inventory, const Pins& pins, const std::string& endpoint) {
  if (endpoint.empty()) return "";
  if (const auto pin = pins.find(endpoint); pin != pins.end()) return std::string(pin->second);
  const auto& candidates = inventory.input.observation.hosts.candidates;
  const auto candidate = candidates.find(endpoint);
  return candidate == candidates.end() ? "" : candidate->second.host_key;
}

class AddressBook {
 public:
  explicit AddressBook(const Inventory& inventory) : network_(inventory.spec->network) {
    for (const auto& state : inventory.node_states) taken_.insert(state.known.mesh_address);
  }

  // Until the cluster has started, its network can still change.
  bool take(const std::string& address) {
    const auto own = parse_range(address + "/32");
    const auto network = parse_range(network_);
    return own && network && network->overlaps(*own) && taken_.insert(address).second;
  }

  // Empty if none is left.
  std::string take_lowest() {
    while (const auto address = mesh_address(network_, next_++)) {
      if (take(*address)) return *address;
    }
    return "";
  }

 private:
  const std::string& network_;
  std::set<std::string> taken_;
  std::int64_t next_ = 0;
};

// Only nodes whose turn has come get one, so that a rollout needs no more than it has machines at its peak.
void give_addresses(const Inventory& inventory, const ClusterPlan& plan,
                    const std::map<std::string_view, NodeRecord*>& nodes) {
  AddressBook book(inventory);
  std::vector<HostRecord*> lacking;
  for (const auto& step : plan.steps) {
    const bool meshed = inventory.input.target == Target::Real || !machine_of(step).endpoint.empty();
    if (step.action() != Action::CreateNode || !meshed || inventory.find(step.node.name) != nullptr) continue;
    auto& host = nodes.at(step.node.name)->host;
    const auto* earlier = inventory.recorded_node(step.node.name);
    if (earlier != nullptr && book.take(earlier->host.mesh_address)) {
      host.mesh_address = earlier->host.mesh_address;
    } else if (!step.hold || prepares_host(step)) {
      lacking.push_back(&host);
    }
  }
  for (auto* host : lacking) host->mesh_address = book.take_lowest();
}

}  // namespace

HostRecord known_host(const NodeRecord* record, const HostState* host) {
  HostRecord known = record == nullptr ? HostRecord() : record->host;
  if (host == nullptr) return known;
  const auto& found = host->found;
  // A provider tells of its server even while that is silent.
  if (host->contact != Contact::Answers && !found.is_server()) return known;
  if (known.is_server() && known.server_id != found.server_id) known = {};
  for (const auto field : {&HostRecord::host_key, &HostRecord::mesh_address, &HostRecord::mesh_key,
                           &HostRecord::mesh_endpoint, &HostRecord::server_id}) {
    if (!(found.*field).empty()) known.*field = found.*field;
  }
  if (!found.login.endpoint.empty()) known.login = found.login;
  if (host->contact == Contact::Answers && found.data_disk != DataDisk::Unknown)
    known.data_disk = found.data_disk;
  if (!host->says(&HostState::set_up)) return known;
  known.settings = found.settings;
  known.reboot_token = found.reboot_token;
  known.certificates_expire = found.certificates_expire;
  return known;
}

HostRecord new_host(const ClusterSpec& cluster, const Pool& pool, const std::string& endpoint) {
  if (pool.role == Role::LoadBalancer) return {};
  const auto login = pool.logins.find(endpoint);
  return {.login = login == pool.logins.end() ? HostLogin{endpoint} : login->second,
          .settings = settings_digest(cluster.settings, pool.role),
          .reboot_token = cluster.policy.reboot_token};
}

void record_hosts(const Inventory& inventory, const ClusterPlan& plan, std::vector<NodeRecord>& nodes) {
  std::map<std::string_view, NodeRecord*> by_name;
  for (auto& node : nodes) by_name[node.identity.name] = &node;
  for (const auto& state : inventory.node_states) by_name.at(state.identity.name)->host = state.known;
  if (inventory.spec == nullptr) return;
  for (const auto& desired_node : inventory.desired_nodes) {
    if (desired_node.state == nullptr || desired_node.host.empty()) continue;
    by_name.at(desired_node.state->identity.name)->host.login =
        new_host(*inventory.spec, *desired_node.pool, desired_node.host).login;
  }
  const auto pins = recorded_pins(inventory.input.record);
  for (const auto& step : plan.steps) {
    if (step.action() != Action::CreateNode || inventory.find(step.node.name) != nullptr) continue;
    auto& host = by_name.at(step.node.name)->host;
    host = new_host(*inventory.spec, inventory.wanted_pool(pool_key(step.node)), machine_of(step).endpoint);
    host.host_key = pinned_key(inventory, pins, machine_of(step).endpoint);
  }
  give_addresses(inventory, plan, by_name);
}

}  // namespace repool::diff
