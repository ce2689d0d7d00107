// What runs on the nodes, cut down to what a drain and a preflight read.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/scheduling.hpp"
#include "model/time.hpp"
#include "model/volume_move.hpp"
#include "model/webhook.hpp"

namespace repool {

struct DrainPolicy;

// The owner reference that has `controller: true`.
struct Owner {
  std::string kind;
  std::string name;
  std::string uid;
  bool operator==(const Owner&) const = default;
};

enum class PodPhase { Pending, Running, Finished };

// A hostPath volume, as one container mounts it.
struct HostPath {
  std::string path;      // Normalised, and with the mount's subPath.
  bool writable = true;  // False for a read-only mount, a socket or a character device.
  bool block_device = false;
  int container = 0;  // Tells those of a pod apart.
  auto operator<=>(const HostPath&) const = default;
};

// A Deployment's pod that has been taken out of its ReplicaSet, which so starts a replacement while this pod
// still serves. The pod's `owner` stays that ReplicaSet.
struct Surge {
  std::string template_hash;  // The label that was taken off.
  Time since;
  bool manual = false;  // `repool drain` began it.
  bool operator==(const Surge&) const = default;
};

struct Pod {
  std::string ns;
  std::string name;
  std::string uid;
  std::string node;  // Empty until it is scheduled.
  StringMap labels;
  std::optional<Owner> owner;
  PodPhase phase = PodPhase::Pending;
  bool ready = false;
  bool mirror = false;
  bool unschedulable = false;         // Its PodScheduled condition is False.
  std::optional<Time> terminates_at;  // deletionTimestamp: when its grace period ends.
  std::vector<std::string> claims;    // PersistentVolumeClaims, those of ephemeral volumes included.
  Time ready_changed;                 // Its Ready condition's last transition, else its creation.
  Duration grace_period = 30s;
  std::vector<std::string> empty_dirs;  // The names of those that are on disk.
  std::string address;                  // Its IP address, once it has one.
  PodNeeds needs;
  std::string unready_version;                // Its resourceVersion, while it is not Ready.
  std::vector<std::string> ephemeral_claims;  // Those of `claims` that are deleted with it.
  std::vector<HostPath> host_paths;
  bool never_ready = false;  // It is not Ready, and has not been since its start.
  std::string fault;         // What its status says is wrong, to follow its name: "keeps crashing".
  // A Job's, a pipeline's or the like.
  bool ends_by_itself = false;
  bool is_retried = false;      // If it ends by itself: its owner starts it again after an eviction.
  bool do_not_disrupt = false;  // By Karpenter's annotation, or the cluster autoscaler's.
  std::vector<std::string> finalizers;
  Time created;
  std::optional<Surge> surge;
  bool operator==(const Pod&) const = default;
};

// A PodDisruptionBudget.
struct Budget {
  std::string ns;
  std::string name;
  std::string resource_version;
  // No selector matches no pod; an empty one matches every pod in the namespace.
  std::optional<Selector> selector;
  int disruptions_allowed = 0;  // 0 while its status is behind its spec.
  std::string min_available;    // Each as "2" or "25%", or empty.
  std::string max_unavailable;
  int expected_pods = 0;       // By its status.
  std::optional<Owner> owner;  // An operator that may change or lift it.
  // By pod name: when an eviction was granted whose pod it has not yet seen go.
  std::map<std::string, Time> granted_evictions;
  bool operator==(const Budget&) const = default;
};

// A Deployment, ReplicaSet, StatefulSet or ReplicationController; in ClusterObjects, a Job or a CronJob.
struct Controller {
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::optional<Owner> owner;
  int replicas = 1;
  std::string max_unavailable;  // A Deployment's rolling-update setting, as "2" or "25%"; else empty.
  // Of its pod template, unless it is a ReplicaSet or the like; the last two only if it has host paths.
  std::vector<HostPath> host_paths;
  Selector node_selector;
  std::vector<NodeTerm> node_affinity;
  std::string refusal;   // Why the server refuses its pods, if its status says.
  bool ordered = false;  // A StatefulSet that makes a pod only when all below it are Ready.
  StringMap pod_labels;  // Of its pod template, unless it is a ReplicaSet or the like.
  Duration min_ready{};
  int first_ordinal = 0;  // Of a StatefulSet.
  std::string max_surge;  // As `max_unavailable`.
  bool operator==(const Controller&) const = default;
};

struct Workloads {
  std::vector<Pod> pods;
  std::vector<Budget> budgets;
  std::vector<Controller> controllers;
  std::vector<Service> services;
  std::vector<Webhook> webhooks;
  std::map<std::string, StringMap> namespace_labels;
  StringMap daemon_refusals;  // By the UID of a DaemonSet: why the server has lately refused a pod of it.
  std::vector<std::string> unread;      // As in ClusterObjects.
  std::set<std::string> shared_claims;  // "namespace/name" of those that several nodes may mount at once.
};

// A volume that a Node's status or a VolumeAttachment says is attached.
struct AttachedVolume {
  std::string name;   // The PersistentVolume's, else the name by which the Node reports it.
  std::string claim;  // "namespace/name" if it is bound, else empty.
  bool operator==(const AttachedVolume&) const = default;
};

struct PersistentVolume {
  enum class Source {
    Driver,  // CSI or FlexVolume, which may be on a node or on the network.
    Local,
    HostPath,
    Network,  // Any other, such as NFS or a cloud's disk.
  };
  enum class State {
    Bound,
    Retained,  // It is kept for a claim that is gone, or that is yet to come.
    Unused,    // It was never bound, or is being deleted after its claim.
  };
  std::string name;
  std::string claim;               // "namespace/name"; the last one, unless it is bound.
  std::vector<NodeTerm> affinity;  // Empty: any node. The zone and region of its labels are part of it.
  Source source = Source::Driver;
  State state = State::Bound;
  std::string path;  // On the node, for Local and HostPath.
  std::string storage_class;
  std::string driver;  // A CSI volume's.
  std::string uid;
  std::string capacity;  // As it is written: "10Gi".
  bool is_block = false;
  std::optional<StringMap> claim_labels;  // If it is bound and has an affinity, and claims may be listed.
  std::optional<VolumeMove> move;  // If it is the record of this move, and stands for the source's files.
  std::string provisioner;
  bool operator==(const PersistentVolume&) const = default;
};

inline std::string full_name(const Pod& pod) { return pod.ns + "/" + pod.name; }
inline bool has_volumes(const Pod& pod) { return !pod.host_paths.empty() || !pod.claims.empty(); }

bool covers(const Budget& budget, const Pod& pod);
// DaemonSet and mirror pods would come straight back, and finished ones have nothing to lose.
bool stays_on_node(const Pod& pod);
// Not a DaemonSet's, one that ends by itself, or one with no controller.
bool is_replica(const Pod& pod);
// A drain waits for its end, since it cannot be retried or asks not to be disrupted.
bool is_awaited(const Pod& pod, const DrainPolicy& policy);
// For such a pod, to follow its name.
std::string why_awaited(const Pod& pod);
bool selects(const Service& service, const Pod& pod);
// It is down for a cause that shows, or has not become Ready in this time.
bool is_broken(const Pod& pod, Duration broken_after, Time now);
// "pod shop/web-1 keeps crashing", for one that is not Ready.
std::string why_down(const Pod& pod);
// Whether the affinity asks for this node alone, by its name or its hostname.
bool is_pinned_to(const std::vector<NodeTerm>& affinity, const Node& node);
// Whether the path is that folder, or lies below it. Both are normalised, and absolute or else relative.
bool is_within(std::string_view path, std::string_view folder);
// With no ".", "..", or repeated or trailing slash.
std::string normal_path(const std::string& path);

}  // namespace repool
