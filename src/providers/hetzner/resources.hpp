// The things in a project that repool makes, and the calls that all of them share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/node_metadata.hpp"
#include "providers/hetzner/actions.hpp"
#include "providers/hetzner/api.hpp"

namespace repool::hetzner {

struct Resource {
  Id id = 0;
  std::string name;
  StringMap labels;
  bool is_protected = false;  // From deletion.
};

struct Server : Resource {
  static constexpr const char* kind = "server";
  std::string status;
  std::string address;
  Time created;
  std::vector<Id> volumes;    // Whoever attached them.
  std::vector<Id> firewalls;  // Also those that reach it by a label selector.
};

struct Volume : Resource {
  static constexpr const char* kind = "volume";
  std::optional<Id> server;
};

struct FirewallRule {
  std::string direction;
  std::string protocol;
  std::string port;  // "22", "20-30" or "any". Empty for a protocol that has none.
  std::vector<std::string> source_ips;
  std::vector<std::string> destination_ips;
  std::string description;
  bool operator==(const FirewallRule&) const = default;
};

struct Firewall : Resource {
  static constexpr const char* kind = "firewall";
  std::vector<Id> servers;
  bool has_selector = false;  // repool never gives it one.
  std::vector<FirewallRule> rules;
};

struct PlacementGroup : Resource {
  static constexpr const char* kind = "placement_group";
  std::vector<Id> servers;
};

struct SshKey : Resource {
  static constexpr const char* kind = "ssh_key";
  std::string public_key;
};

template <class Item>
struct Created {
  Item item;
  // What its creation set going. Nothing if it was found instead: then it may be anybody's.
  std::optional<std::vector<Action>> actions;
};

template <class Item>
class Collection {
 public:
  using Lookup = std::function<std::optional<Item>()>;

  explicit Collection(Api& api) : api_(api) {}

  std::vector<Item> all(const std::string& query = {}) const;
  std::optional<Item> by_id(Id id) const;
  std::optional<Item> by_name(const std::string& name) const;
  // A creation has no idempotency key. So after any failure it asks `look`, by default for the body's name,
  // and sends the request again only if that finds nothing.
  Created<Item> make(const Json& body, const Lookup& look = {}) const;
  // Its actions, oldest first. Hetzner may have forgotten old ones.
  std::vector<Action> history(Id id) const;
  // What is gone already counts as deleted.
  std::vector<Action> remove(Id id) const;
  std::string path(Id id) const { return path() + '/' + std::to_string(id); }

 private:
  static std::string plural() { return std::string(Item::kind) + 's'; }
  static std::string path() { return '/' + plural(); }

  Api& api_;
};

}  // namespace repool::hetzner
