// Where cloud servers come from. One object serves one cluster at one provider. Calls may come from several
// threads, and throw on failure: Unavailable for what may pass.
#pragma once

#include <string>
#include <vector>

#include "model/cloud.hpp"
#include "model/node_metadata.hpp"

namespace repool::providers {

struct CreateRequest {
  MachineIdentity identity;
  MachineSpec spec;
  StringMap labels;          // See ownership.hpp.
  std::string public_key;    // "TYPE BASE64", for root. The user data has it too.
  std::string user_data;     // For cloud-init. It is secret, and differs from one order to the next.
  Recheck recheck = [] {};   // Called just before the server is ordered.
  FirewallSources firewall;  // For a firewall that has to be made for it.
};

struct Server {
  std::string id;  // The provider's own.
  std::string name;
  StringMap labels;     // At least those of the order that made it.
  std::string address;  // The IP address at which repool and other nodes reach it. Empty while it has none.
  // The paths at which its data disk may appear on it; the first that exists is taken.
  std::vector<std::string> disk_paths;
  Time created;
  bool running = true;  // False only once it is off; one that is starting counts as running.
};

struct Listing {
  std::vector<Server> servers;            // Those that `identity_in` finds to be this cluster's, by name.
  std::vector<std::string> claudie_made;  // The names of those that Claudie made for a cluster of this name.
  std::size_t read = 0;                   // How many servers, ours or not, had to be read for it.
  std::vector<FirewallState> firewalls;   // Their `provider` is left empty.
};

class Provider {
 public:
  virtual ~Provider() = default;

  // Never a part of them. It changes nothing at the provider.
  virtual Listing list() = 0;
  // Returns once the server has been started, and has its address and its disk. If one of this identity
  // exists, it finishes and returns that one, with the labels that it has. Throws if another holds the name.
  virtual Server create(const CreateRequest& order) = 0;
  // Both go by the ID, return once it is done, and succeed if that server is gone. They throw, with nothing
  // changed, if it no longer has our labels, and pass on what `recheck` throws just before the change. A
  // server goes with the disk that was made for it, and no other.
  virtual void power_off(
      const Server& server, const Recheck& recheck = [] {}) = 0;
  virtual void destroy(
      const Server& server, const Recheck& recheck = [] {}) = 0;
  // Resets it, or starts it if it is off, and does not wait for its boot. Its address may change. False, with
  // nothing changed, if it is gone or would lose a disk. It throws as those two do.
  virtual bool power_cycle(
      const Server& server, const Recheck& recheck = [] {}) = 0;
  // Gives each firewall in the list what `sources_for` its role, and undoes its drift. It reaches no server.
  virtual void update_firewalls(const FirewallSources& sources, const Recheck& recheck) = 0;
  // Deletes all else that was made for this cluster and that none of its servers uses. No order is under way.
  virtual void tidy() = 0;
  // Whether anything that outlasts this cluster's servers, until `tidy`, is there. If not, none was ever made
  // with these credentials and this state.
  virtual bool has_traces() = 0;
  // Empty if this provider cannot tell.
  virtual InstanceTypeInfo offer(const MachineSpec& spec) = 0;
};

}  // namespace repool::providers
