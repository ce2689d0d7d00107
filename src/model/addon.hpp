// What a policy installs into its clusters, and what a cluster says is installed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/node_metadata.hpp"
#include "model/time.hpp"

namespace repool {

// The add-on that repool brings along, and the name of its objects in kube-system.
inline constexpr const char* network_policy_addon = "network-policies";
inline constexpr const char* network_policy_agent = "kube-network-policies";
// On each object of that add-on, so that an agent which somebody else installed is left alone.
inline constexpr const char* addon_label = "repool.dev/addon";

struct HelmChart {
  std::string chart;  // A name in `repository`, or an oci:// reference. Empty if it has `files`.
  std::string repository;
  std::string version;
  StringMap files;                  // Of a chart in the Git repository, by their paths from its folder.
  std::vector<std::string> values;  // As YAML or JSON. A later one overrides an earlier one.
};

// Either a chart or objects.
struct AddonContent {
  std::optional<HelmChart> helm;
  std::vector<std::string> objects;  // As JSON, in the order in which they are applied.
};

struct Addon {
  std::string name;
  std::string ns = "default";  // Of its release, or of its objects that name none.
  bool before_nodes = false;   // Nodes need it to become Ready.
  Duration timeout = 5min;     // For its pods to become Ready.
  std::string summary;         // For people: "chart cilium 1.18.2". It holds no value, which may be secret.
  std::string digest;          // Of its namespace and its content.
  std::shared_ptr<const AddonContent> content;

  bool is_built_in() const { return name == network_policy_addon; }
  bool operator==(const Addon& other) const {
    return name == other.name && before_nodes == other.before_nodes && timeout == other.timeout &&
           digest == other.digest;
  }
};

struct AddonFailure {
  std::string digest;
  std::string commit;
  std::string message;
  bool changed_cluster = false;  // If so, it is not tried again for that commit.
  bool operator==(const AddonFailure&) const = default;
};

// Kept in the cluster, so that a restored backup and its add-ons agree.
struct AddonState {
  std::string digest;       // Of what was last applied whole. Empty if nothing was.
  bool unfinished = false;  // Something else has been applied since, in part, and was not undone.
  std::optional<AddonFailure> failure;
  bool operator==(const AddonState&) const = default;
};

using AddonStates = std::map<std::string, AddonState>;

enum class Agent { Absent, Ours, Foreign };

struct AddonSurvey {
  AddonStates states;
  Agent agent = Agent::Absent;        // The DaemonSet that enforces NetworkPolicies.
  bool has_network_policies = false;  // Only asked while there is no agent.
  std::set<std::string> taken_over;   // The charts that repool has not applied, but that have a release.

  AddonState state_of(const std::string& name) const {
    const auto found = states.find(name);
    return found == states.end() ? AddonState() : found->second;
  }
};

}  // namespace repool
