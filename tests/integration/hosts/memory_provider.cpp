#include "tests/integration/hosts/memory_provider.hpp"

namespace repool::test {
namespace {

class MemoryProvider final : public providers::Provider {
 public:
  MemoryProvider(MemoryAccount& account, std::string cluster)
      : account_(account), cluster_(std::move(cluster)) {}

  providers::Listing list() override {
    ++account_.lists;
    if (account_.page_is_broken) throw Unavailable("page 2 is broken");
    providers::Listing listing{.claudie_made = account_.claudie_made,
                               .read = account_.servers.size(),
                               .firewalls = account_.firewalls};
    for (const auto& [name, server] : account_.servers) {
      if (providers::identity_in(cluster_, name, server.labels)) listing.servers.push_back(server);
    }
    return listing;
  }

  providers::Server create(const providers::CreateRequest& order) override {
    order.recheck();
    account_.orders.push_back(order);
    account_.networks.insert(cluster_);
    const auto serial = static_cast<Duration::rep>(account_.orders.size());
    const providers::Server made{std::to_string(serial), order.identity.name, order.labels,
                                 account_.next_address,  {"/dev/vdb"},        Time(1s * serial)};
    const auto& server = account_.servers.try_emplace(made.name, made).first->second;
    if (std::exchange(account_.loses_reply, false)) throw Unavailable("the reply is lost");
    return server;
  }

  void power_off(const providers::Server& server, const Recheck& recheck) override {
    recheck();
    if (exists(server)) account_.servers.at(server.name).running = false;
  }

  void destroy(const providers::Server& server, const Recheck& recheck) override {
    recheck();
    if (exists(server)) account_.servers.erase(server.name);
  }

  bool power_cycle(const providers::Server& server, const Recheck& recheck) override {
    if (!exists(server)) return false;
    recheck();
    account_.servers.at(server.name).running = true;
    account_.servers.at(server.name).address = account_.next_address;
    return true;
  }

  void update_firewalls(const FirewallSources& sources, const Recheck& recheck) override {
    recheck();
    for (auto& firewall : account_.firewalls) firewall.sources = sources_for(firewall.role, sources);
  }

  void tidy() override {
    if (list().servers.empty()) account_.networks.erase(cluster_);
  }

  bool has_traces() override { return account_.networks.contains(cluster_); }

  InstanceTypeInfo offer(const MachineSpec& spec) override {
    if (spec.image == "unlisted") throw Unavailable("the catalogue is down");
    return {.price = Price{"EUR", 1, 600}};
  }

 private:
  bool exists(const providers::Server& server) const {
    return account_.servers.contains(server.name) && account_.servers.at(server.name).id == server.id;
  }

  MemoryAccount& account_;
  std::string cluster_;
};

}  // namespace

std::unique_ptr<providers::Provider> MemoryAccount::open(const std::string& cluster) {
  return std::make_unique<MemoryProvider>(*this, cluster);
}

std::vector<std::string> MemoryAccount::server_names() {
  std::vector<std::string> names;
  names.reserve(servers.size());
  for (const auto& entry : servers) names.push_back(entry.first);
  return names;
}

std::vector<std::string> MemoryAccount::everything() {
  auto things = server_names();
  for (const auto& cluster : networks) things.push_back("the network of " + cluster);
  return things;
}

}  // namespace repool::test
