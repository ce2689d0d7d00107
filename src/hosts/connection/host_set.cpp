#include "hosts/connection/host_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "hosts/mesh/config.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

constexpr Duration probes_last = 15s;

// By endpoint; only the login, the host key and the server's ID are set.
using Ways = std::map<std::string, HostRecord>;

Ways ways_to_static_hosts(const Brief& brief, bool recorded_only) {
  Ways ways;
  for (const auto& node : brief.record.nodes) {
    const auto& host = node.host;
    if (host.login.endpoint.empty() || host.is_server()) continue;
    auto& way = ways[host.login.endpoint];
    way.login = host.login;
    if (!host.host_key.empty()) way.host_key = host.host_key;
  }
  if (recorded_only || !brief.spec) return ways;
  for (const auto& pool : brief.spec->pools) {
    if (pool.role == Role::LoadBalancer) continue;
    for (const auto& [endpoint, login] : pool.logins) ways[endpoint].login = login;
  }
  return ways;
}

// No cloud server is ever trusted at first sight.
Ways ways_in(const Brief& brief, bool recorded_only) {
  auto ways = ways_to_static_hosts(brief, recorded_only);
  for (const auto& listed : brief.servers) {
    const auto& address = listed.server.address;
    const auto key = brief.host_key_of(listed);
    ways.erase(address);
    if (address.empty() || key.empty() || (recorded_only && brief.record_of(listed) == nullptr)) continue;
    ways[address] = {.login = cloud_login(address), .host_key = key, .server_id = listed.machine.id};
  }
  return ways;
}

// A deleted server's address is given to the next one at once, and a list may still have both.
void clear_doubtful_addresses(std::vector<providers::CloudServer>& servers) {
  std::map<std::string, providers::Server*> holders;
  for (auto& listed : servers) {
    auto* server = &listed.server;
    if (!is_ip_address(server->address)) {
      server->address.clear();
      continue;
    }
    auto*& holder = holders[server->address];
    if (holder == nullptr || holder->created <= server->created) std::swap(holder, server);
    if (server != nullptr) server->address.clear();
  }
}

// Throws the first failure, once all have ended.
template <typename Item, typename Action>
void for_each_in_parallel(const std::vector<Item>& items, const Action& action) {
  std::vector<std::future<void>> running;
  running.reserve(items.size());
  for (const auto& item : items) running.push_back(std::async(std::launch::async, action, std::cref(item)));
  for (auto& one : running) one.get();
}

}  // namespace

Fleet::Fleet(Options options)
    : options_(std::move(options)), ssh_{options_.private_key, options_.ssh_config, options_.stop} {}

void Fleet::brief(const apply::Briefing& briefing) {
  revise([&](const Brief& old) {
    return Brief{.cluster = briefing.cluster,
                 .spec = briefing.spec == nullptr ? std::nullopt : std::optional(*briefing.spec),
                 .record = record_or_blank(briefing.record, briefing.cluster),
                 .servers = old.servers};
  });
}

void Fleet::set_servers(std::vector<providers::CloudServer> servers) {
  clear_doubtful_addresses(servers);
  revise([&](const Brief& old) { return Brief{old.cluster, old.spec, old.record, std::move(servers)}; });
}

void Fleet::revise(const std::function<Brief(const Brief&)>& next) {
  // Declared before the lock, so that hosts which are dropped end their connections after it is released.
  std::map<std::string, std::shared_ptr<Host>> hosts;
  const std::lock_guard lock(mutex_);
  auto brief = std::make_shared<Brief>(brief_ ? next(*brief_) : next(Brief()));
  StringMap server_ids;
  for (auto& [endpoint, way] : ways_in(*brief, options_.recorded_hosts_only)) {
    server_ids[endpoint] = way.server_id;
    const auto known = hosts_.find(endpoint);
    if (known != hosts_.end() && server_ids_[endpoint] == way.server_id) {
      const auto& link = known->second->link();
      const auto pinned = link.host_key();
      // A server's own key is learnt here, and so is newer than any in the record.
      if (way.host_key.empty() || way.is_server()) way.host_key = pinned;
      if (way.login == link.login() && way.host_key == pinned) {
        hosts.insert(*known);
        continue;
      }
    }
    hosts[endpoint] = std::make_shared<Host>(ssh_, way.login, way.host_key, options_.on_change);
  }
  hosts_.swap(hosts);
  server_ids_ = std::move(server_ids);
  brief_ = std::move(brief);
}

std::shared_ptr<const Brief> Fleet::briefed() const {
  const std::lock_guard lock(mutex_);
  if (!brief_) throw Error("the hosts were asked before it was said which they are");
  return brief_;
}

void Fleet::require_cluster(const std::string& cluster) const {
  if (briefed()->cluster != cluster)
    throw Error(fmt::format("the hosts of cluster {} were asked about {}", briefed()->cluster, cluster));
}

void Fleet::require_changes_allowed() const {
  if (options_.recorded_hosts_only) throw Error("this run may not change any host");
}

std::vector<std::shared_ptr<Host>> Fleet::all_hosts() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Host>> hosts;
  hosts.reserve(hosts_.size());
  for (const auto& entry : hosts_) hosts.push_back(entry.second);
  return hosts;
}

void Fleet::look_at(const std::vector<std::shared_ptr<Host>>& hosts) {
  const auto began = std::chrono::steady_clock::now();
  for_each_in_parallel(hosts, [](const std::shared_ptr<Host>& host) { host->look_without_delay(); });
  if (options_.stop.stop_requested()) throw Unavailable("cannot ask the hosts: repool was asked to stop");
  const std::lock_guard lock(mutex_);
  last_look_took_ = std::chrono::steady_clock::now() - began;
}

void Fleet::look_at_all() { look_at(all_hosts()); }

void Fleet::look_at_due() {
  std::unique_lock lock(mutex_);
  // Waiting for one slow host does not make the others' answers old.
  const auto longest_age = probes_last + std::chrono::ceil<Duration>(last_look_took_);
  lock.unlock();
  auto hosts = all_hosts();
  std::erase_if(hosts, [&](const auto& host) { return !host->is_due(longest_age); });
  if (!hosts.empty()) look_at(hosts);
}

std::vector<std::string> Fleet::answering(const std::vector<NodeRecord>& nodes) const {
  std::mutex mutex;
  std::vector<std::string> names;
  for_each_in_parallel(nodes, [&](const NodeRecord& node) {
    if (node.host.login.endpoint.empty() || node.host.host_key.empty()) return;
    try {
      SshLink(ssh_, node.host.login, node.host.host_key).run("", 30s);
    } catch (const LoginRefused&) {
      // It has shown its key, and that is proof enough.
    } catch (const Unavailable&) {
      return;
    }
    const std::lock_guard lock(mutex);
    names.push_back(node.identity.name);
  });
  if (options_.stop.stop_requested()) throw Unavailable("cannot ask the hosts: repool was asked to stop");
  std::ranges::sort(names);
  return names;
}

void Fleet::claim(const Claim& claim, const std::string& replaces) const {
  host(claim.endpoint)
      ->change(make_script("claim", {{"claim", format_claim(claim)},
                                     {"replaces", replaces},
                                     {"ranges", briefed()->ranges()},
                                     {"reset_tool", make_tool("reset")}}));
}

Census Fleet::census() const {
  briefed();
  std::map<std::string, Sight> sights;
  // Both at once, or a new server could be taken for a static host.
  std::unique_lock lock(mutex_);
  const auto brief = brief_;
  for (const auto& [endpoint, host] : hosts_) sights[endpoint] = host->sight();
  lock.unlock();
  return take_census(*brief, std::move(sights));
}

std::optional<Member> Fleet::find(const Machine& machine) const {
  for (auto& member : census().members) {
    if (member.machine.id == machine.id) return std::move(member);
  }
  return std::nullopt;
}

Member Fleet::member(const Machine& machine) const {
  auto found = find(machine);
  if (!found) throw Unavailable("its host is no longer the machine that was listed");
  return std::move(*found);
}

std::shared_ptr<Host> Fleet::host(const std::string& endpoint) const {
  const std::lock_guard lock(mutex_);
  const auto found = hosts_.find(endpoint);
  if (found == hosts_.end()) throw Error(fmt::format("no login is known for host {}", printable(endpoint)));
  return found->second;
}

void Fleet::wire(const Member& member, const std::vector<Member>& members, const Brief& brief) const {
  const auto network = parse_range(brief.network());
  if (!network) throw Error(fmt::format("the network '{}' is not an IPv4 range", printable(brief.network())));
  const auto wiring = wiring_of(member, members, brief);
  host(member.endpoint)
      ->change(make_script("wire",
                           {{"machine", member.machine.id},
                            {"wiring", wiring.digest()},
                            {"peers", join(wiring.peers, "\n")},
                            {"api_servers", join(wiring.api_servers, " ")},
                            {"proxy_port", std::to_string(proxy_port)},
                            {"mesh_tool", make_tool("mesh")},
                            {"address", fmt::format("{}/{}", member.found().mesh_address, network->prefix)},
                            {"service_range", brief.pod_network().service_range},
                            {"pod_range", brief.pod_network().pod_range},
                            {"own_pod_range", own_pod_range(member, brief)}}));
}

void Fleet::rewire(const Machine* needed) {
  require_changes_allowed();
  const std::lock_guard one_at_a_time(rewiring_);
  const auto brief = briefed();
  const auto members = census().members;
  auto miswired = members;
  std::erase_if(miswired, [&](const Member& member) { return !is_miswired(member, members, *brief); });
  for_each_in_parallel(miswired, [&](const Member& member) {
    try {
      as_activity("set up the mesh and the API proxy on " + member.endpoint,
                  [&] { wire(member, members, *brief); });
    } catch (const Error& error) {
      const bool answers = host(member.endpoint)->sight().contact == Contact::Answers;
      if (needed == nullptr ? answers : needed->id == member.machine.id) throw;
      log::warning(error.what());
    }
  });
}

}  // namespace repool::hosts
