// What repool reads of OpenTofu's JSON: a plan, and the state after an apply.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/node_metadata.hpp"

namespace repool::opentofu {

// One entry of the module's output `machines`. What is not known yet, or has the wrong type, is nothing.
struct Reported {
  std::optional<std::string> id;
  std::optional<std::string> address;
  std::optional<StringMap> labels;
  std::optional<std::vector<std::string>> disk_paths;
  std::optional<bool> running;
};

using Report = std::map<std::string, Reported>;  // By name.

struct ResourceChange {
  std::string address;
  std::string type;
  std::vector<std::string> actions;     // In OpenTofu's words.
  std::string id;                       // Before the change.
  std::set<std::string> values;         // Its attributes that are strings, before and after.
  std::vector<std::string> attributes;  // Those that force a replacement, or else those that change.
  std::string reason;                   // OpenTofu's action_reason.
};

struct ModulePlan {
  std::vector<ResourceChange> changes;  // Of managed resources; none is a no-op.
  std::vector<std::string> imports;     // Addresses.
  // IDs by address, as the cloud has just said.
  StringMap existing;
  StringMap vanished;  // Deleted behind OpenTofu's back.
  StringMap drifted;   // Changed behind its back.
  Report before;
  Report after;
  bool holds_credentials = false;   // Their variable is not ephemeral.
  bool takes_firewall = false;      // The module declares that variable.
  std::set<std::string> firewalls;  // Addresses, whether or not they change.
  bool firewall_drifted = false;

  bool has(const std::string& id) const;
};

struct ModuleState {
  std::set<std::string> ids;  // Of the managed resources.
  Report machines;
};

// Both throw if it is not in a format that we know, and never quote it.
ModulePlan read_module_plan(const std::string& json);
ModuleState read_module_state(const std::string& json);

bool is_firewall(const ResourceChange& change);
// Whether the resource, or a module that it is in, has the machine's name as its key.
bool is_keyed_by(const std::string& address, const std::string& name);

}  // namespace repool::opentofu
