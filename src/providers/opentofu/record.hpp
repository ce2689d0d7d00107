// What repool remembers of a cluster's pools at one provider: all that it takes to run the module again. It
// holds no secret.
#pragma once

#include <map>
#include <string>

#include "providers/provider.hpp"

namespace repool::opentofu {

enum class Phase {
  Ordered,  // An apply set out to make it. Any part of it may exist, in the state or not.
  Made,
  Gone,  // What the state still has of it may be deleted.
};

struct MachineEntry {
  Phase phase = Phase::Ordered;
  providers::Server server;  // Only its name, labels and time, until it is made.
};

// The machines of one pool, role and spec, which share a workspace.
struct PoolEntry {
  std::string workspace;
  std::string name;
  Role role = Role::Compute;
  std::string id;  // Random, so that the module finds by its labels only what it made for this entry.
  MachineSpec spec;
  std::string public_key;
  Time checked;             // When the cloud last agreed with this. Cleared before every apply.
  bool dissolving = false;  // An apply set out to delete all of it.
  std::string revision;     // New whenever it is saved.
  std::map<std::string, MachineEntry> machines;
  FirewallSources firewall;  // What every apply gives the module.
  bool firewall_drifted =
      false;  // The cloud may have something else: after an edit, or an apply that was cut short.
};

using Record = std::map<std::string, PoolEntry>;  // By workspace.

std::string write_record(const Record& record);
Record read_record(const std::string& text);

// The module's input, but for the credentials. `user_data` is by machine.
std::string module_variables(const std::string& cluster, const PoolEntry& pool, const std::string& settings,
                             const StringMap& user_data);

// With its Ordered machines as Gone, for a plan that is to make none.
PoolEntry without_orders(PoolEntry pool);

bool has_machine(const PoolEntry& pool, Phase phase);
// Null unless the pool has a machine of this name that is Made.
const providers::Server* made_in(const PoolEntry& pool, const std::string& name);

}  // namespace repool::opentofu
