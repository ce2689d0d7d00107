#include "providers/hetzner/hetzner.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "providers/hetzner/api_error.hpp"
#include "providers/hetzner/create.hpp"
#include "providers/hetzner/delete.hpp"
#include "providers/hetzner/firewalls.hpp"
#include "providers/hetzner/power_cycle.hpp"
#include "providers/hetzner/server_types.hpp"
#include "support/system.hpp"

namespace repool::hetzner {
namespace {

std::string label_of(const Resource& resource, const std::string& key) {
  const auto found = resource.labels.find(key);
  return found == resource.labels.end() ? "" : found->second;
}

// Claudie's label is the cluster's name, a dash, and seven random letters and digits. Its servers' names do
// not have to hold the cluster's.
bool is_claudie_made(const Server& server, const std::string& cluster) {
  const auto value = label_of(server, "claudie-cluster");
  return label_of(server, "managed-by") == "Claudie" && value.starts_with(cluster + '-') &&
         value.size() == cluster.size() + 8 && value.rfind('-') == cluster.size();
}

providers::Server to_provider_server(const Server& server) {
  providers::Server result{.id = std::to_string(server.id),
                           .name = server.name,
                           .labels = server.labels,
                           .address = server.address,
                           .created = server.created,
                           .running = server.status != "off"};
  if (const auto volume = parse_id(label_of(server, volume_label))) {
    result.disk_paths = {"/dev/disk/by-id/scsi-0HC_Volume_" + std::to_string(*volume)};
  }
  return result;
}

Id id_of(const providers::Server& server) {
  const auto id = parse_id(server.id);
  if (!id) throw Error("its ID is not one of Hetzner's");
  return *id;
}

class HetznerProvider : public providers::Provider {
 public:
  explicit HetznerProvider(const Options& options) : project_(options) {}

  providers::Listing list() override {
    providers::Listing listing;
    std::vector<Server> servers;
    as_activity("list the Hetzner project's servers", [&] {
      servers = project_.servers.all();
      for (const auto& server : servers) {
        ++listing.read;
        if (project_.owns_machine_part(server)) listing.servers.push_back(to_provider_server(server));
        if (is_claudie_made(server, project_.cluster)) listing.claudie_made.push_back(server.name);
      }
    });
    as_activity("list the firewalls of " + project_.cluster,
                [&] { listing.firewalls = read_firewalls(project_, servers); });
    std::ranges::sort(listing.servers, {}, &providers::Server::name);
    std::ranges::sort(listing.claudie_made);
    return listing;
  }

  providers::Server create(const providers::CreateRequest& order) override {
    const std::lock_guard lock(mutex_for(order.identity.name));
    providers::Server server;
    as_activity("create the server " + order.identity.name + " (" + order.spec.server_type + " in " +
                    order.spec.region + ")",
                [&] { server = to_provider_server(create_server(project_, shared_resources_, order)); });
    return server;
  }

  void power_off(const providers::Server& server, const Recheck& recheck) override {
    as_activity("power off the server " + server.name,
                [&] { power_off_server(project_, id_of(server), recheck); });
  }

  void destroy(const providers::Server& server, const Recheck& recheck) override {
    const std::lock_guard lock(mutex_for(server.name));
    as_activity("delete the server " + server.name,
                [&] { destroy_server(project_, id_of(server), server.name, recheck); });
  }

  bool power_cycle(const providers::Server& server, const Recheck& recheck) override {
    bool done = false;
    as_activity("power-cycle the server " + server.name,
                [&] { done = power_cycle_server(project_, id_of(server), recheck); });
    return done;
  }

  void update_firewalls(const FirewallSources& sources, const Recheck& recheck) override {
    as_activity("update the firewalls of " + project_.cluster,
                [&] { hetzner::update_firewalls(project_, shared_resources_, sources, recheck); });
  }

  void tidy() override {
    shared_resources_.forget();
    as_activity("delete what " + project_.cluster + " no longer uses at Hetzner",
                [&] { remove_unused(project_); });
  }

  bool has_traces() override {
    return std::ranges::any_of(project_.firewalls.all(project_.selector()),
                               [&](const Firewall& firewall) { return project_.owns_shared(firewall); });
  }

  InstanceTypeInfo offer(const MachineSpec& spec) override {
    InstanceTypeInfo result;
    as_activity("read Hetzner's catalogue", [&] { result = make_offer(catalogue_, spec, system_now()); });
    return result;
  }

 private:
  // A volume is loose until its server is made, and another call for that name would take it for left over.
  std::mutex& mutex_for(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return by_name_[name];
  }

  Project project_;
  SharedResources shared_resources_{project_};
  CatalogueCache catalogue_{project_.api};
  std::mutex mutex_;
  std::map<std::string, std::mutex> by_name_;
};

}  // namespace

std::unique_ptr<providers::Provider> open_provider(const Options& options) {
  return std::make_unique<HetznerProvider>(options);
}

}  // namespace repool::hetzner
