// A cluster's status: what people read, and what cannot be observed. It holds no secret.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/cloud.hpp"
#include "model/gate.hpp"
#include "model/host.hpp"
#include "model/machine.hpp"
#include "model/node_metadata.hpp"
#include "model/plan.hpp"
#include "model/settings.hpp"
#include "model/version.hpp"
#include "model/wait.hpp"

namespace repool {

enum class Phase { Converged, Progressing, Waiting, Refused, Failed };

std::string to_string(Phase phase);
std::optional<Phase> parse_phase(std::string_view text);

struct Condition {
  std::string type;
  bool status = false;
  std::string reason;
  std::string message;
  Time last_transition;
  bool operator==(const Condition&) const = default;
};

// The last applied form of a pool that has, or is about to have, machines.
struct PoolRecord {
  std::string name;
  Role role = Role::Compute;
  std::string spec_hash;
  MachineSpec machine;
  NodeMetadata metadata;
  std::string balancer;
  std::vector<std::string> hosts;  // Of a static pool: those that have, or are about to have, a node.
  bool operator==(const PoolRecord&) const = default;
};

inline PoolKey pool_key(const PoolRecord& pool) { return {pool.role, pool.balancer, pool.name}; }

// Written before its machine is created.
struct NodeRecord {
  MachineIdentity identity;
  bool exists = false;  // Whether its machine was there when this was written.
  bool joined = false;  // It has been Ready. That tells a node that died from one that never worked.
  bool ready = false;
  bool locked = false;
  bool cordoned = false;
  bool outgoing = false;           // The manifest no longer wants it.
  std::optional<Version> version;  // Its kubelet's.
  HostRecord host;
  bool service_due = false;  // A commit that was accepted has work in place for it.
  bool replacement = false;  // A repair makes it in the place of a node that worked, and it has yet to join.
  // What runs have seen pods write to on its machine: by path, the workload or the volume.
  StringMap written_paths;
  bool for_refused_commit = false;  // It was made for data to move to, and no commit has been accepted since.
  // A revert has made it outgoing, or another commit before the rollout that made it had ended.
  bool superseded = false;
  // The pools that it was made to replace: by name, or for its own pool by spec hash. A commit that asks for
  // one of them again is a revert.
  std::set<std::string> replaces;
  StringMap drain_marks;  // The annotations of its drain, if its Node is deleted before its machine.
  bool operator==(const NodeRecord&) const = default;
};

struct ClusterRecord {
  std::string name;
  std::string sandbox;      // The sandbox's ID; empty for a real cluster.
  std::string manifest;     // The InputManifest that it came from,
  std::string source_path;  // and the --path at which that was read.
  std::string observed_commit;
  Phase phase = Phase::Progressing;
  std::string message;
  std::vector<Condition> conditions;
  std::vector<Wait> waits;
  std::vector<Risk> risks;
  std::optional<Time> last_change;  // When repool last changed a machine, a Node or a pod.

  std::optional<Version> version;
  std::string network;
  bool initialised = false;  // Its control plane has worked, so it is never made again.
  bool dismantled = false;   // The deletion that ends its API has begun, so that may be gone.
  std::vector<PoolRecord> pools;
  std::vector<NodeRecord> nodes;
  // As in ClusterSpec. repool builds none, so only a record that stands for a base manifest has any.
  StringMap load_balancers;
  PodNetwork pod_network;
  CloudProviders providers;  // Written before anything is made at them.

  std::optional<Version> target_version;   // That of the last commit that was accepted.
  std::vector<ConditionalUpdate> updates;  // Only in the mode Preflight. Their details are the `risks`.
  std::vector<Acceptance> acceptances;     // Of the present rollout, or else of the last.
  std::vector<GateRecord> gates;
  bool suspended = false;
  // Only while a step waits for it, so that the passing of a window is no change to an idle cluster's status.
  std::optional<Time> next_window;
  std::string source_branch;   // The branch that it follows. Empty until one has been applied by its name.
  std::string applied_commit;  // The last that was accepted. `observed_commit` may be one that was refused.
  std::vector<std::string> moved_workloads;  // By the present rollout: their UIDs, the latest last.
  FirewallSources firewall;                  // As its firewalls last had them, for an offline plan.
  StringMap addons;  // The digest of each, as the cluster last told; empty for one that is not applied whole.
  std::optional<RolloutRecord> rollout;
  std::set<std::string> notified;  // What the webhooks have been told since it last converged.
  bool operator==(const ClusterRecord&) const = default;
};

using Recorded = std::map<std::string, ClusterRecord>;

// Null if there is none.
const ClusterRecord* find_record(const Recorded& records, const std::string& cluster);
ClusterRecord record_or_blank(const ClusterRecord* record, const std::string& cluster);

}  // namespace repool
