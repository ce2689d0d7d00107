// What a cluster's servers share: the SSH key, the firewalls and the placement groups. Each is made on first
// use.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "model/firewall.hpp"
#include "providers/hetzner/project.hpp"

namespace repool::hetzner {

class SharedResources {
 public:
  explicit SharedResources(Project& project) : project_(project) {}

  // Hetzner holds a key only once, so this may be anybody's copy.
  Id key(const std::string& public_key);
  // One that exists keeps its rules.
  Id firewall(Role role, const FirewallSources& sources);
  // Calls `join` with a group that has room, for one caller at a time; and with the next if Hetzner says that
  // it is full after all.
  void with_placement_group(const std::function<void(Id)>& join);
  // For when one may have been deleted.
  void forget();

 private:
  Id remembered(const std::string& what, const std::function<Id()>& find);

  Project& project_;
  std::mutex mutex_;
  std::map<std::string, Id> known_;
  std::mutex placing_;
};

}  // namespace repool::hetzner
