// One cluster's servers at all of its providers. May be used from several threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "apply/ports/hosts.hpp"
#include "providers/provider.hpp"

namespace repool::providers {

struct CloudServer {
  Machine machine;
  std::string provider;  // By name.
  Server server;
  std::string host_key;  // The one that it was made with. Empty if that is not known.
  std::string mesh_address;
};

struct CloudOptions {
  // Null for a provider that this run does not ask; its servers are then taken to be as recorded.
  std::function<std::unique_ptr<Provider>(const std::string& cluster, const CloudProvider&)> open;
  std::string repository;        // Its URL. The servers of another's cluster of the same name are not ours.
  bool prefer_recorded = false;  // For a plan: a recorded provider is reached as the record says.
  std::function<Time()> now;     // Unset: the system's clock.
};

class ServerCache {
 public:
  explicit ServerCache(CloudOptions options);

  // All of ours, by name. It repeats a recent answer, with the changes that were made here since.
  std::vector<CloudServer> list(const apply::ClusterContext& cluster_context);
  void forget();
  // These two are about the last list, and ask for no other.
  std::vector<CloudServer> known() const;
  CloudSurvey survey(const apply::ClusterContext& cluster_context);

  // `public_key` may log in to it. If it exists, it is finished.
  CloudServer create(
      const MachineIdentity& identity, const MachineSpec& spec, const std::string& mesh_address,
      const std::string& public_key, const Recheck& recheck = [] {});
  // Both do nothing for a machine that is not known.
  void power_off(
      const Machine& machine, const Recheck& recheck = [] {});
  void destroy(
      const Machine& machine, const Recheck& recheck = [] {});
  // False for a machine that is not known.
  bool power_cycle(
      const Machine& machine, const Recheck& recheck = [] {});
  void update_firewalls(const std::string& provider, const FirewallSources& sources, const Recheck& recheck);
  void tidy();

 private:
  struct Account {
    CloudProvider settings;
    std::shared_ptr<Provider> provider;  // Null if it is not asked.
  };

  bool open_accounts(const apply::ClusterContext& cluster_context);
  // Returns how many servers had to be read.
  std::size_t list_anew(const apply::ClusterContext& cluster_context);

  std::optional<CloudServer> find(const Machine& machine) const;
  // The list is asked for anew if it fails, since it may have had its effect.
  void change(const std::string& name, const std::function<void(Provider&)>& action);

  const CloudOptions options_;
  const std::string owner_;
  mutable std::mutex mutex_;
  std::map<std::string, Account> accounts_;
  std::map<std::string, CloudServer> servers_;  // By the machine's ID, and so by name.
  std::set<std::string> finished_;              // The IDs of those that `create` has returned.
  std::vector<ForeignServers> foreign_;
  std::vector<FirewallState> firewalls_;
  FirewallSources wanted_sources_;  // Of the last list's manifest.
  std::map<std::string, InstanceTypeInfo> offers_;
  std::optional<Time> fresh_until_;
};

// The recorded ones and the manifest's usable ones. The manifest says how a provider is reached now, unless
// that could not be the same provider.
CloudProviders providers_of(const apply::ClusterContext& cluster_context, bool prefer_recorded = false);

// What the URLs of one repository have in common, whatever their scheme, login and port.
std::string owner_of(const std::string& repository);

}  // namespace repool::providers
