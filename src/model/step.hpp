// One step of a plan. Each kind of change is a type of its own.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/version.hpp"
#include "model/wait.hpp"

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

// What a machine needs to register its Node.
struct Registration {
  NodeMetadata metadata;  // All that repool wants on the Node.
  Version version;
  bool was_locked = false;  // Its Node is gone, but was locked when it was last seen.
};

// Repairs to a host that disrupt nothing.
struct HostTasks {
  bool update_mesh = false;          // Its mesh peers and its API proxy.
  bool reinstate = false;            // Its API server is put back.
  bool approve_certificate = false;  // Its kubelet's request for a serving certificate.
  bool encrypt_secrets = false;      // Those of the whole cluster, which only one step has.
  bool back_up = false;              // Likewise, its etcd.

  bool any() const { return update_mesh || reinstate || approve_certificate || encrypt_secrets || back_up; }
};

struct CreateNode {
  MachineSpec machine;
  Registration registration;
  bool prepare = false;  // While the step is held, its host is claimed and gets its packages.
};

struct UpgradeNode {
  Version version;
  Maintenance maintenance;
  bool skip_drain = false;    // It is upgraded under its pods, since no other node could take them.
  bool may_stop_api = false;  // Its control node is worked on, though those that remain are no quorum.
};

struct UpdateNode {
  NodeMetadata metadata;  // All that repool wants on the Node.
  HostTasks host_tasks;
  Restart restart = Restart::None;  // If there is one, the step does nothing else.
  std::optional<Version> etcd;      // Likewise: the patch release to which its etcd member is brought.
  bool may_stop_api = false;        // As in UpgradeNode.
};

struct RemoveNode {
  Removal removal = Removal::Drain;
  Registration registration;  // A machine whose Node was deleted may have to register again first.
  HostTasks host_tasks;
  bool repel_pods = false;  // Drains are under way, so nothing new should land on it, even while it is held.
  bool only_broken_pods = false;  // A risk holds its other pods.
  // As in its NodeRecord.
  bool joined = false;
  bool superseded = false;
  StringMap written_paths;
  StringMap drain_marks;
  bool for_age = false;        // `maxNodeAge` asks for it, and no commit.
  bool keeps_machine = false;  // It is a canary node, so it is only drained for now.
};

// In the order of Action.
using Change = std::variant<CreateNode, UpgradeNode, UpdateNode, RemoveNode>;

struct Step {
  Change change;
  MachineIdentity node;  // The one that the change concerns.
  std::string reason;
  std::optional<Wait> hold;  // Set while the step may not be taken.
  Pause pause = Pause::None;

  Action action() const { return static_cast<Action>(change.index()); }
  // Null if the change is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&change);
  }
  template <typename Kind>
  Kind* as() {
    return std::get_if<Kind>(&change);
  }
  // For a change that is known to be of this kind.
  template <typename Kind>
  const Kind& get() const {
    return std::get<Kind>(change);
  }
};

// Each is empty for a kind of step that has none.
std::optional<Removal> removal_of(const Step& step);
Maintenance maintenance_of(const Step& step);
HostTasks host_tasks_of(const Step& step);
Restart restart_of(const Step& step);
std::optional<Version> etcd_upgrade_of(const Step& step);
const MachineSpec& machine_of(const Step& step);
// For a creation or a removal.
const Registration& registration_of(const Step& step);
// At which its node joins, or to which that is upgraded. Not for an update.
const Version& version_of(const Step& step);

bool is_held_by_lock(const Step& step);
bool prepares_host(const Step& step);
bool skips_drain(const Step& step);
bool may_stop_api(const Step& step);
bool is_superseded(const Step& step);
// Whether the step moves the pods off a Node that exists, for good.
bool drains_node(const Step& step);
// Whether its Node was deleted before its machine, which waits for the pods that moved.
bool outlasts_node(const Step& step);
// Whether it takes down a node that works, as no repair does.
bool is_disruption(const Step& step);

// "create-node", "upgrade-node", "update-node", "remove-node"
std::string to_string(Action action);

}  // namespace repool
