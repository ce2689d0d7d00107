#include "providers/server_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "providers/cloud_init.hpp"
#include "providers/ownership.hpp"
#include "support/activity.hpp"
#include "support/system.hpp"

namespace repool::providers {
namespace {

constexpr const char* mesh_address_label = "repool.dev/mesh-address";

// A longer list takes more requests, so it is kept for longer.
Duration list_life(std::size_t servers) { return 15s + 200ms * static_cast<Duration::rep>(servers); }

std::string label_value(const Server& server, const std::string& key) {
  const auto label = server.labels.find(key);
  return label == server.labels.end() ? "" : label->second;
}

Machine machine_of(const MachineIdentity& identity, const Server& server) {
  return {fmt::format("{} {}", identity.name, server.id), identity, server.created, server.running};
}

CloudServer cloud_server(const std::string& provider, const MachineIdentity& identity, const Server& server) {
  return {machine_of(identity, server), provider, server, host_key_in(server.labels),
          label_value(server, mesh_address_label)};
}

std::vector<CloudServer> recorded_servers(const ClusterRecord& record, const std::string& provider) {
  std::vector<CloudServer> servers;
  for (const auto& node : record.nodes) {
    const auto is_its_pool = [&](const PoolRecord& pool) {
      return pool.machine.provider == provider && describes(pool, node.identity);
    };
    if (!node.exists || !node.host.is_server() || std::ranges::none_of(record.pools, is_its_pool)) continue;
    const Server server{
        .id = node.host.server_id, .name = node.identity.name, .address = node.host.login.endpoint};
    servers.push_back(
        {machine_of(node.identity, server), provider, server, node.host.host_key, node.host.mesh_address});
  }
  return servers;
}

bool is_recorded(const ClusterRecord& record, const Server& server) {
  return std::ranges::any_of(record.nodes, [&](const NodeRecord& node) {
    return node.identity.name == server.name && node.host.server_id == server.id;
  });
}

// With another project's token, or another state, every server looks deleted. They would be made again, or be
// forgotten while they run on.
void require_right_account(Provider& provider, const std::string& name, const Listing& listing,
                           const ClusterRecord& record) {
  if (!listing.servers.empty()) return;
  const auto expected = recorded_servers(record, name);
  if (expected.empty() || provider.has_traces()) return;
  throw Error(fmt::format(
      "provider {} has no trace of this cluster, though the status has {} there. Its token may be another "
      "project's, or its backend another state. If all of that is really gone, delete clusters/{}.json on "
      "the status branch",
      name, counted(expected.size(), "server"), record.name));
}

// By spec hash: all that the cluster has or wants.
std::map<std::string, MachineSpec> specs_of(const apply::ClusterContext& cluster_context) {
  std::map<std::string, MachineSpec> specs;
  if (cluster_context.record != nullptr) {
    for (const auto& pool : cluster_context.record->pools) specs[pool.spec_hash] = pool.machine;
  }
  if (cluster_context.spec != nullptr) {
    for (const auto& pool : cluster_context.spec->pools) specs[spec_hash(pool)] = pool.machine;
  }
  return specs;
}

// To create a machine is a check too, so a catalogue that is down holds nothing up.
InstanceTypeInfo offer_or_warning(Provider& provider, const MachineSpec& spec) {
  try {
    return provider.offer(spec);
  } catch (const Error& error) {
    return {.warnings = {fmt::format("its machines could not be checked or priced: {}.", error.what())}};
  }
}

void at_provider(const std::string& name, const std::function<void()>& action) {
  as_activity("use provider " + name, action);
}

}  // namespace

CloudProviders providers_of(const apply::ClusterContext& cluster_context, bool prefer_recorded) {
  auto providers = cluster_context.record == nullptr ? CloudProviders() : cluster_context.record->providers;
  if (cluster_context.spec == nullptr) return providers;
  for (const auto& [name, wanted] : cluster_context.spec->providers) {
    if (!is_usable(wanted)) continue;
    auto& provider = providers.try_emplace(name, wanted).first->second;
    if (!prefer_recorded && provider.type == wanted.type) provider = wanted;
  }
  return providers;
}

std::string owner_of(const std::string& repository) {
  auto text = repository;
  if (!text.starts_with('/')) {
    const auto lower = lower_case(repository);
    const UrlParts url(lower);
    text = url.rest;
    const auto path = std::min(text.find(url.scheme ? '/' : ':'), text.size());
    auto host = text.substr(0, path);
    host.erase(0, host.rfind('@') + 1);
    if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
    text = host + '/' + text.substr(std::min(path + 1, text.size()));
  }
  auto parts = split(text, '/');
  std::erase(parts, ".git");
  text = join(parts, "/");
  if (text.ends_with(".git")) text.resize(text.size() - 4);
  return sha256(text).substr(0, 16);
}

ServerCache::ServerCache(CloudOptions options)
    : options_(std::move(options)), owner_(owner_of(options_.repository)) {}

// True if they are not the same as before.
bool ServerCache::open_accounts(const apply::ClusterContext& cluster_context) {
  const auto wanted = providers_of(cluster_context, options_.prefer_recorded);
  bool changed = std::erase_if(accounts_, [&](const auto& entry) {
                   return !wanted.contains(entry.first) || wanted.at(entry.first) != entry.second.settings;
                 }) > 0;
  for (const auto& entry : wanted) {
    if (accounts_.contains(entry.first)) continue;
    at_provider(entry.first, [&] {
      accounts_[entry.first] = {entry.second, options_.open(cluster_context.cluster, entry.second)};
    });
    changed = true;
  }
  return changed;
}

std::size_t ServerCache::list_anew(const apply::ClusterContext& cluster_context) {
  std::size_t read = 0;
  const auto record = record_or_blank(cluster_context.record, cluster_context.cluster);
  // Two providers can be one project, and then list the same servers.
  std::map<std::string, CloudServer> servers;
  std::vector<ForeignServers> foreign;
  std::vector<FirewallState> firewalls;
  for (const auto& entry : accounts_) {
    const auto& name = entry.first;
    if (!entry.second.provider) {
      for (auto& server : recorded_servers(record, name)) servers.emplace(server.machine.id, server);
      continue;
    }
    Listing listing;
    at_provider(name, [&] { listing = entry.second.provider->list(); });
    require_right_account(*entry.second.provider, name, listing, record);
    read += listing.read;
    ForeignServers others{name, "repool"};
    for (const auto& server : listing.servers) {
      const auto identity = identity_in(cluster_context.cluster, server.name, server.labels);
      if (!identity) continue;
      if (label_value(server, owner_label) == owner_ || is_recorded(record, server)) {
        servers.emplace(machine_of(*identity, server).id, cloud_server(name, *identity, server));
      } else {
        others.names.push_back(server.name);
      }
    }
    if (!listing.claudie_made.empty()) foreign.push_back({name, "Claudie", listing.claudie_made});
    // A firewall does not say whose it is.
    if (!others.names.empty()) {
      foreign.push_back(std::move(others));
      continue;
    }
    for (auto& firewall : listing.firewalls) {
      firewall.provider = name;
      firewalls.push_back(std::move(firewall));
    }
  }
  firewalls_ = std::move(firewalls);
  servers_ = std::move(servers);
  foreign_ = std::move(foreign);
  return read;
}

std::vector<CloudServer> ServerCache::list(const apply::ClusterContext& cluster_context) {
  {
    const std::lock_guard lock(mutex_);
    wanted_sources_ =
        cluster_context.spec == nullptr ? FirewallSources() : cluster_context.spec->policy.firewall;
    const auto now = options_.now ? options_.now : system_now;
    const auto fresh_until = std::exchange(fresh_until_, std::nullopt);
    if (open_accounts(cluster_context) || !fresh_until || now() >= *fresh_until) {
      const auto life = list_life(list_anew(cluster_context));
      fresh_until_ = now() + life;
    } else {
      fresh_until_ = fresh_until;
    }
  }
  return known();
}

void ServerCache::forget() {
  const std::lock_guard lock(mutex_);
  fresh_until_.reset();
}

std::vector<CloudServer> ServerCache::known() const {
  const std::lock_guard lock(mutex_);
  std::vector<CloudServer> servers;
  servers.reserve(servers_.size());
  for (const auto& entry : servers_) servers.push_back(entry.second);
  return servers;
}

CloudSurvey ServerCache::survey(const apply::ClusterContext& cluster_context) {
  const std::lock_guard lock(mutex_);
  CloudSurvey survey{.foreign = foreign_, .firewalls = firewalls_};
  for (const auto& [hash, spec] : specs_of(cluster_context)) {
    const auto account = accounts_.find(spec.provider);
    if (account == accounts_.end() || account->second.settings.type != spec.provider_type) continue;
    if (account->second.provider && !offers_.contains(hash))
      offers_[hash] = offer_or_warning(*account->second.provider, spec);
  }
  survey.offers = offers_;
  return survey;
}

std::optional<CloudServer> ServerCache::find(const Machine& machine) const {
  const std::lock_guard lock(mutex_);
  const auto found = servers_.find(machine.id);
  return found == servers_.end() ? std::nullopt : std::optional(found->second);
}

void ServerCache::change(const std::string& name, const std::function<void(Provider&)>& action) {
  std::unique_lock lock(mutex_);
  const auto account = accounts_.find(name);
  const auto provider = account == accounts_.end() ? nullptr : account->second.provider;
  lock.unlock();
  if (!provider) throw Error(fmt::format("this run does not use provider {}", name));
  try {
    action(*provider);
  } catch (const Error&) {
    forget();
    throw;
  }
}

CloudServer ServerCache::create(const MachineIdentity& identity, const MachineSpec& spec,
                                const std::string& mesh_address, const std::string& public_key,
                                const Recheck& recheck) {
  std::optional<CloudServer> listed;
  for (auto& server : known()) {
    if (server.machine.identity == identity) listed = std::move(server);
  }
  if (listed && listed->machine.running && !listed->server.address.empty()) {
    const std::lock_guard lock(mutex_);
    if (finished_.contains(listed->machine.id)) return *listed;
  }

  auto login = make_first_login(public_key);
  CreateRequest order{identity, spec, machine_labels(identity), public_key, std::move(login.user_data),
                      recheck};
  order.labels.merge(login.labels);
  {
    const std::lock_guard lock(mutex_);
    order.firewall = sources_for(identity.role, wanted_sources_);
  }
  // One from before the repository was renamed has the old owner.
  const auto owner = listed ? label_value(listed->server, owner_label) : owner_;
  order.labels.insert({{owner_label, owner}, {mesh_address_label, mesh_address}});
  CloudServer made;
  change(spec.provider, [&](Provider& provider) {
    made = cloud_server(spec.provider, identity, provider.create(order));
    if (label_value(made.server, owner_label) != owner)
      throw Error("a server named " + identity.name + " belongs to a cluster of another repository");
  });
  const std::lock_guard lock(mutex_);
  if (listed) servers_.erase(listed->machine.id);
  finished_.insert(made.machine.id);
  return servers_[made.machine.id] = made;
}

void ServerCache::power_off(const Machine& machine, const Recheck& recheck) {
  auto server = find(machine);
  if (!server) return;
  change(server->provider, [&](Provider& provider) { provider.power_off(server->server, recheck); });
  server->server.running = server->machine.running = false;
  const std::lock_guard lock(mutex_);
  servers_[machine.id] = *server;
}

void ServerCache::destroy(const Machine& machine, const Recheck& recheck) {
  const auto server = find(machine);
  if (!server) return;
  change(server->provider, [&](Provider& provider) { provider.destroy(server->server, recheck); });
  const std::lock_guard lock(mutex_);
  servers_.erase(machine.id);
}

bool ServerCache::power_cycle(const Machine& machine, const Recheck& recheck) {
  const auto server = find(machine);
  if (!server) return false;
  bool done = false;
  change(server->provider, [&](Provider& provider) { done = provider.power_cycle(server->server, recheck); });
  // It may have another address now, or have turned out to be gone.
  forget();
  return done;
}

void ServerCache::update_firewalls(const std::string& provider, const FirewallSources& sources,
                                   const Recheck& recheck) {
  at_provider(provider,
              [&] { change(provider, [&](Provider& own) { own.update_firewalls(sources, recheck); }); });
  forget();
}

void ServerCache::tidy() {
  std::vector<std::string> names;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : accounts_) {
      // What is not a server does not say whose it is, and the other cluster may be about to use it.
      const auto shares_labels = [&](const ForeignServers& others) {
        return others.provider == entry.first && others.owner == "repool";
      };
      if (std::ranges::none_of(foreign_, shares_labels)) names.push_back(entry.first);
    }
  }
  for (const auto& name : names)
    at_provider(name, [&] { change(name, [](Provider& provider) { provider.tidy(); }); });
}

}  // namespace repool::providers
