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
using Logins = std::map<std::string, HostRecord>;

Logins logins_of_static_hosts(const HostContext& context, const Options& options) {
  Logins logins;
  for (const auto& node : context.record.nodes) {
    const auto& host = node.host;
    if (host.login.endpoint.empty() || host.is_server()) continue;
    auto& way = logins[host.login.endpoint];
    way.login = host.login;
    if (!host.host_key.empty()) way.host_key = host.host_key;
  }
  if (!context.spec) return logins;
  for (const auto& pool : context.spec->pools) {
    if (pool.role == Role::LoadBalancer) continue;
    for (const auto& [endpoint, login] : pool.logins) {
      if (!options.recorded_hosts_only || (!logins.contains(endpoint) && options.may_ask_new_host &&
                                           options.may_ask_new_host(context.cluster, login)))
        logins[endpoint].login = login;
    }
  }
  return logins;
}

// No cloud server is ever trusted at first probe result.
Logins ways_in(const HostContext& context, const Options& options) {
  auto logins = logins_of_static_hosts(context, options);
  for (const auto& listed : context.servers) {
    const auto& address = listed.server.address;
    const auto key = context.host_key_of(listed);
    logins.erase(address);
    if (address.empty() || key.empty() ||
        (options.recorded_hosts_only && context.record_of(listed) == nullptr))
      continue;
    logins[address] = {.login = cloud_login(address), .host_key = key, .server_id = listed.machine.id};
  }
  return logins;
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

HostSet::HostSet(Options options)
    : options_(std::move(options)), ssh_{options_.private_key, options_.ssh_config, options_.stop} {}

void HostSet::set_context(const apply::ClusterContext& cluster_context) {
  revise([&](const HostContext& old) {
    return HostContext{
        .cluster = cluster_context.cluster,
        .spec = cluster_context.spec == nullptr ? std::nullopt : std::optional(*cluster_context.spec),
        .record = record_or_blank(cluster_context.record, cluster_context.cluster),
        .servers = old.servers};
  });
}

void HostSet::set_servers(std::vector<providers::CloudServer> servers) {
  clear_doubtful_addresses(servers);
  revise([&](const HostContext& old) {
    return HostContext{old.cluster, old.spec, old.record, std::move(servers)};
  });
}

void HostSet::revise(const std::function<HostContext(const HostContext&)>& next) {
  // Declared before the lock, so that hosts which are dropped end their connections after it is released.
  std::map<std::string, std::shared_ptr<Host>> hosts;
  const std::lock_guard lock(mutex_);
  auto context = std::make_shared<HostContext>(context_ ? next(*context_) : next(HostContext()));
  StringMap server_ids;
  for (auto& [endpoint, way] : ways_in(*context, options_)) {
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
  context_ = std::move(context);
}

std::shared_ptr<const HostContext> HostSet::context() const {
  const std::lock_guard lock(mutex_);
  if (!context_) throw Error("the hosts were asked before it was said which they are");
  return context_;
}

void HostSet::require_cluster(const std::string& cluster) const {
  if (context()->cluster != cluster)
    throw Error(fmt::format("the hosts of cluster {} were asked about {}", context()->cluster, cluster));
}

void HostSet::require_changes_allowed() const {
  if (options_.recorded_hosts_only) throw Error("this run may not change any host");
}

std::vector<std::shared_ptr<Host>> HostSet::all_hosts() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Host>> hosts;
  hosts.reserve(hosts_.size());
  for (const auto& entry : hosts_) hosts.push_back(entry.second);
  return hosts;
}

void HostSet::look_at(const std::vector<std::shared_ptr<Host>>& hosts) {
  const auto began = std::chrono::steady_clock::now();
  for_each_in_parallel(hosts, [](const std::shared_ptr<Host>& host) { host->look_without_delay(); });
  if (options_.stop.stop_requested()) throw Unavailable("cannot ask the hosts: repool was asked to stop");
  const std::lock_guard lock(mutex_);
  last_look_took_ = std::chrono::steady_clock::now() - began;
}

void HostSet::look_at_all() { look_at(all_hosts()); }

void HostSet::look_at_due() {
  std::unique_lock lock(mutex_);
  // Waiting for one slow host does not make the others' answers old.
  const auto longest_age = probes_last + std::chrono::ceil<Duration>(last_look_took_);
  lock.unlock();
  auto hosts = all_hosts();
  std::erase_if(hosts, [&](const auto& host) { return !host->is_due(longest_age); });
  if (!hosts.empty()) look_at(hosts);
}

std::vector<std::string> HostSet::answering(const std::vector<NodeRecord>& nodes) const {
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

void HostSet::claim(const Claim& claim, const std::string& replaces) const {
  host(claim.endpoint)
      ->change(make_script("claim", {{"claim", format_claim(claim)},
                                     {"replaces", replaces},
                                     {"ranges", context()->ranges()},
                                     {"reset_tool", make_tool("reset")}}));
}

Classification HostSet::classification() const {
  context();
  std::map<std::string, ProbeResult> probe_results;
  // Both at once, or a new server could be taken for a static host.
  std::unique_lock lock(mutex_);
  const auto context = context_;
  for (const auto& [endpoint, host] : hosts_) probe_results[endpoint] = host->probe_result();
  lock.unlock();
  return classify(*context, std::move(probe_results));
}

std::optional<ClaimedHost> HostSet::find(const Machine& machine) const {
  for (auto& member : classification().members) {
    if (member.machine.id == machine.id) return std::move(member);
  }
  return std::nullopt;
}

ClaimedHost HostSet::member(const Machine& machine) const {
  auto found = find(machine);
  if (!found) throw Unavailable("its host is no longer the machine that was listed");
  return std::move(*found);
}

std::shared_ptr<Host> HostSet::host(const std::string& endpoint) const {
  const std::lock_guard lock(mutex_);
  const auto found = hosts_.find(endpoint);
  if (found == hosts_.end()) throw Error(fmt::format("no login is known for host {}", printable(endpoint)));
  return found->second;
}

void HostSet::configure_mesh(const ClaimedHost& member, const std::vector<ClaimedHost>& members,
                             const HostContext& context) const {
  const auto network = parse_range(context.network());
  if (!network)
    throw Error(fmt::format("the network '{}' is not an IPv4 range", printable(context.network())));
  const auto mesh_config = mesh_config_of(member, members, context);
  host(member.endpoint)
      ->change(make_script("configure_mesh",
                           {{"machine", member.machine.id},
                            {"wiring", mesh_config.digest()},
                            {"peers", join(mesh_config.peers, "\n")},
                            {"api_servers", join(mesh_config.api_servers, " ")},
                            {"proxy_port", std::to_string(proxy_port)},
                            {"mesh_tool", make_tool("mesh")},
                            {"address", fmt::format("{}/{}", member.found().mesh_address, network->prefix)},
                            {"service_range", context.pod_network().service_range},
                            {"pod_range", context.pod_network().pod_range},
                            {"own_pod_range", own_pod_range(member, context)}}));
}

void HostSet::update_mesh(const Machine* needed) {
  require_changes_allowed();
  const std::lock_guard one_at_a_time(updating_mesh_);
  const auto context = this->context();
  const auto members = classification().members;
  auto mesh_outdated = members;
  std::erase_if(mesh_outdated,
                [&](const ClaimedHost& member) { return !is_mesh_outdated(member, members, *context); });
  for_each_in_parallel(mesh_outdated, [&](const ClaimedHost& member) {
    try {
      as_activity("set up the mesh and the API proxy on " + member.endpoint,
                  [&] { configure_mesh(member, members, *context); });
    } catch (const Error& error) {
      const bool answers = host(member.endpoint)->probe_result().contact == Contact::Answers;
      if (needed == nullptr ? answers : needed->id == member.machine.id) throw;
      log::warning(error.what());
    }
  });
}

}  // namespace repool::hosts
