// What it takes to make the clusters equal to their manifests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cloud.hpp"
#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/risk.hpp"
#include "model/version.hpp"
#include "model/wait.hpp"
#include "model/window.hpp"

namespace repool {

enum class Action { CreateNode, UpgradeNode, UpdateNode, RemoveNode };

// How a node is taken out.
enum class Removal {
  Drain,     // The usual way, which spends one of `maxUnavailable`.
  Discard,   // It never became Ready: drained likewise, but it spends nothing.
  Fence,     // It is dead: powered off before its pods are let go.
  Leftover,  // Only its machine, or only its Node, is left.
  Destroy,   // The whole cluster goes, so its pods have nowhere to move.
};

// What an upgrade step has yet to do on the node's host. With none of it, the node is only put back to work.
struct Maintenance {
  bool upgrade = false;  // To the step's version, and to the current settings.
  bool renew_certificates = false;
  bool reboot = false;

  bool any() const { return upgrade || renew_certificates || reboot; }
  bool operator==(const Maintenance&) const = default;
};

// What becomes of a drain that has begun, while the policy's schedule stops it.
enum class Pause { None, Cordoned, Reopened };

// What a repair tries before it replaces a node.
enum class Restart { None, Kubelet, Reboot };

struct Step {
  Action action = Action::CreateNode;
  MachineIdentity node;
  std::string reason;
  std::optional<Wait> hold;  // Set while the step may not be taken.
  Removal removal = Removal::Drain;
  bool repel_pods = false;  // Drains are under way, so nothing new should land on it, even while it is held.
  MachineSpec machine;      // To create.
  NodeMetadata metadata;    // To create, update or register again: all that repool wants on the Node.
  bool was_locked = false;  // Its Node is gone, but was locked when it was last seen.
  Version version;          // At which it joins, or to which it is upgraded.
  Maintenance maintenance;
  bool skip_drain = false;    // It is upgraded under its pods, since no other node could take them.
  bool may_stop_api = false;  // Its control node is worked on, though those that remain are no quorum.
  bool prepare = false;       // While its creation is held, its host is claimed and gets its packages.
  bool update_mesh = false;   // An update that includes its host's mesh peers and proxy,
  bool reinstate = false;     // or putting its API server back.
  Pause pause = Pause::None;
  Restart restart = Restart::None;  // An update that does this, and nothing else.
  // To remove: as in its NodeRecord.
  bool joined = false;
  StringMap written_paths;
  bool superseded = false;
  StringMap drain_marks;
  bool only_broken_pods = false;  // A risk holds its other pods.
};

// Whether the step moves the pods off a Node that exists, for good.
inline bool drains_node(const Step& step) {
  return step.action == Action::RemoveNode && step.removal != Removal::Leftover &&
         step.removal != Removal::Destroy;
}

// Whether its Node was deleted before its machine, which waits for the pods that moved.
inline bool outlasts_node(const Step& step) {
  return step.removal == Removal::Leftover && !step.drain_marks.empty();
}

// Whether it takes down a node that works, as no repair does.
inline bool is_disruption(const Step& step) {
  return step.action == Action::RemoveNode ? step.removal == Removal::Drain : step.maintenance.any();
}

struct MachineCounts {
  int now = 0;
  int peak = 0;  // If the steps are taken in their order.
  int after = 0;
};

struct ClusterPlan {
  std::string name;
  std::vector<Step> steps;  // In the order in which they will be taken.
  std::vector<Risk> risks;
  std::vector<Wait> waits;  // What keeps it from converging, though no step fixes it yet.
  MachineCounts machines;
  std::optional<Time> changes_at;          // When the same facts will give another plan.
  std::optional<Cost> cost;                // Nothing if no price is known.
  std::vector<ConditionalUpdate> updates;  // Where a preflight, or the policy's mode, asks for them.
  bool checks_only = false;  // The mode is Preflight: no step is taken, so no blocker refuses the commit.
  Schedule schedule;
  bool creates_only = false;  // It is refused for data on old nodes, but creates the nodes to move that to.
  std::vector<std::string> changed_settings;  // For people, where an earlier commit is known.
};

struct Plan {
  std::vector<ClusterPlan> clusters;
};

// "create-node", "upgrade-node", "update-node", "remove-node"
std::string to_string(Action action);
// "blocker", "warning"
std::string to_string(Severity severity);

// The holds of its steps, then its other waits.
std::vector<Wait> all_waits(const ClusterPlan& plan);
std::size_t count_steps(const ClusterPlan& plan, Action action);
bool has_blocker(const ClusterPlan& plan);
bool is_refused(const ClusterPlan& plan);
bool is_refused(const Plan& plan);
// Whether it is refused, but only by clusters that still create their new nodes.
bool creates_only(const Plan& plan);
inline bool has_work(const ClusterPlan& plan) { return !plan.steps.empty() || !plan.waits.empty(); }

}  // namespace repool
