// A step of a plan that concerns the whole cluster, and no single node.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/addon.hpp"
#include "model/firewall.hpp"
#include "model/wait.hpp"

namespace repool {

struct ApplyAddon {
  Addon addon;
  bool awaits_pods = true;     // Not while the nodes that would run them are waiting for this add-on.
  std::string applied_digest;  // Of what the cluster has.

  bool is_new() const { return applied_digest.empty(); }
};

// The objects of a policy's add-on stay, since they may hold data. Those of repool's own are deleted.
struct RemoveAddon {
  bool deletes_objects = false;
};

// All of the cluster's firewalls at the provider that the step names.
struct UpdateFirewall {
  FirewallSources sources;
};

using ClusterChange = std::variant<ApplyAddon, RemoveAddon, UpdateFirewall>;

struct ClusterStep {
  ClusterChange change;
  std::string name;  // Of what it changes.
  std::string reason;
  std::optional<Wait> hold;   // Set while the step may not be taken.
  bool needs_window = false;  // It may disturb what runs.

  // Null if the change is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&change);
  }
};

struct ClusterStepWords {
  const char* action;  // For programs: "apply-addon".
  const char* noun;    // "add-on"
  const char* verb;    // "apply"
};

const ClusterStepWords& words_of(const ClusterStep& step);

// The wait of a step that only awaits its turn.
Wait queued_until(const ClusterStep& step, const std::string& until);

}  // namespace repool
