#include "hosts/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "hosts/wiring.hpp"
#include "model/ipv4.hpp"
#include "model/text.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

constexpr Duration probes_last = 15s;

// By endpoint; only the login and the host key are set.
std::map<std::string, HostRecord> ways_in(const Brief& brief, bool recorded_only) {
  std::map<std::string, HostRecord> ways;
  for (const auto& node : brief.record.nodes) {
    const auto& host = node.host;
    if (host.login.endpoint.empty()) continue;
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

// Throws the first failure, once all have ended.
template <typename Item, typename Action>
void for_each_in_parallel(const std::vector<Item>& items, const Action& action) {
  std::vector<std::future<void>> running;
  running.reserve(items.size());
  for (const auto& item : items) running.push_back(std::async(std::launch::async, action, std::cref(item)));
  for (auto& one : running) one.get();
}

}  // namespace

void as_activity(const std::string& activity, const std::function<void()>& action) {
  try {
    action();
  } catch (const Unavailable& error) {
    throw Unavailable(fmt::format("cannot {}: {}", activity, error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot {}: {}", activity, error.what()));
  }
}

Fleet::Fleet(Options options)
    : options_(std::move(options)), ssh_{options_.private_key, options_.ssh_config, options_.stop} {}

void Fleet::brief(const apply::Briefing& briefing) {
  auto brief = std::make_shared<Brief>(
      Brief{.cluster = briefing.cluster, .record = record_or_blank(briefing.record, briefing.cluster)});
  if (briefing.spec != nullptr) brief->spec = *briefing.spec;
  // Declared before the lock, so that hosts which are dropped end their connections after it is released.
  std::map<std::string, std::shared_ptr<Host>> hosts;
  const std::lock_guard lock(mutex_);
  for (auto& [endpoint, way] : ways_in(*brief, options_.recorded_hosts_only)) {
    const auto known = hosts_.find(endpoint);
    if (known != hosts_.end()) {
      const auto& link = known->second->link();
      const auto pinned = link.host_key();
      if (way.host_key.empty()) way.host_key = pinned;
      if (way.login == link.login() && way.host_key == pinned) {
        hosts.insert(*known);
        continue;
      }
    }
    hosts[endpoint] = std::make_shared<Host>(ssh_, way.login, way.host_key, options_.on_change);
  }
  hosts_.swap(hosts);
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

Census Fleet::census() const {
  std::map<std::string, Sight> sights;
  for (const auto& host : all_hosts()) sights[host->link().login().endpoint] = host->sight();
  return take_census(*briefed(), sights);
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
