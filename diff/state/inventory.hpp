// One cluster's machines, Nodes and records, matched up with each other and with the manifest.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "diff/state/failure_domains.hpp"
#include "model/desired.hpp"
#include "model/observed.hpp"
#include "model/record.hpp"

namespace repool::diff {

// All that is known about one cluster. It refers to its parts, as does everything derived from it.
struct ClusterInput {
  const std::string& name;
  const Desired& desired;
  const ClusterRecord* record;  // Null if it has none.
  const ClusterObservation& observation;
  Target target;
};

enum class Health {
  Healthy,
  Settling,  // Ready, but not yet for `minReadySeconds`, or not yet open to pods.
  Down,      // Not Ready, but not yet for `deadAfter`.
  Dead,
  NodeMissing,
  MachineMissing,
};

// A node of ours: a machine, a Node or an etcd member, or any of them together.
struct NodeState {
  MachineIdentity identity;
  const Machine* machine = nullptr;
  const Node* node = nullptr;
  Health health = Health::Healthy;
  bool joined = false;
  bool starting = false;            // It is a new cloud server that does not answer yet.
  bool was_locked = false;          // Its Node is gone, and took a lock with it.
  std::optional<Version> version;   // Its kubelet's.
  const Pool* wanted_by = nullptr;  // Null if it is outgoing.
  const HostState* host = nullptr;  // Null if it was not asked.
  HostRecord known;
  const EtcdMember* etcd = nullptr;
  bool lost_etcd = false;        // It is a control node that has joined, and etcd no longer knows it.
  std::optional<Restart> tried;  // If it is dead: the last thing that its repair has tried,
  bool restarting = false;       // and whether that may yet bring it back.
  bool superseded = false;       // As in its NodeRecord.
  bool too_old = false;          // It is outgoing, because a machine of the same spec takes its place.

  bool is_control() const { return identity.role == Role::Control; }
  bool answers() const { return host == nullptr || host->contact == Contact::Answers; }
  bool host_says(bool HostState::*flag) const { return host != nullptr && host->says(flag); }
  bool busy() const { return host_says(&HostState::busy); }
  bool upgrading() const { return host_says(&HostState::upgrading); }
  bool withdrawn() const { return host_says(&HostState::withdrawn); }
  // Its init or join has not run to the end, whatever its Node says.
  bool unfinished() const { return host != nullptr && answers() && !host->set_up; }
  // A working Node that only its labels show to be ours, as when the status of a static host is lost.
  bool is_stray() const {
    return identity.spec_hash.empty() && machine == nullptr && node != nullptr &&
           node->readiness == Readiness::Ready;
  }
  bool locked() const { return node != nullptr && is_locked(*node); }
  bool ready() const { return health == Health::Healthy || health == Health::Settling; }
  // For one that is Ready: whether that is its present kubelet's word, and Kubernetes has acted on it.
  bool has_reported() const;
  // Whether it may have pods.
  bool has_worked() const { return joined || ready(); }
};

// A place for one node that the manifest wants.
struct DesiredNode {
  const Pool* pool = nullptr;
  int ordinal = 0;
  const NodeState* state = nullptr;
  std::string host;                        // In a static pool.
  const NodeState* predecessor = nullptr;  // The one that is too old.
};

const ClusterSpec* find_spec(const Desired& desired, const std::string& cluster);

// No lookup goes through all the nodes, so each may be made for every node.
class Inventory {
 public:
  explicit Inventory(const ClusterInput& given) : Inventory(given, find_spec(given.desired, given.name)) {}
  // As if the manifest had this for the cluster, and the replacement of these `overdue` nodes had begun.
  Inventory(const ClusterInput& given, const ClusterSpec* wanted,
            std::set<std::string> replaced_for_age = {});
  Inventory(const Inventory&) = delete;
  Inventory& operator=(const Inventory&) = delete;

  const NodeState* find(const std::string& name) const;
  const NodeRecord* recorded_node(const std::string& name) const;
  const PoolRecord* recorded_pool(const MachineIdentity& identity) const;
  // As recorded. A machine that takes a node's name inherits none.
  StringMap written_paths(const NodeState& state) const;
  // As its Node has them, or had when it was deleted. Empty once its machine is gone.
  StringMap drain_marks(const NodeState& state) const;
  // The manifest's pool of the node's name and role, whether or not it still wants the node.
  const Pool* pool_of(const NodeState& state) const;
  // Whether or not they are wanted.
  std::span<const NodeState> states_of(const PoolKey& pool) const;
  // For a pool of the manifest: itself, how many desired nodes it has, and its `spec_hash`.
  const Pool& wanted_pool(const PoolKey& pool) const { return *pools_.at(pool).pool; }
  int size_of(const PoolKey& pool) const { return pools_.at(pool).size; }
  const std::string& hash_of(const Pool& pool) const { return pools_.at(pool_key(pool)).spec_hash; }
  // The outgoing node that is still on the static host with this hash.
  const NodeState* holder_of_host(const std::string& hash) const;
  // For a node on a static host: whether no pool names that any more.
  bool has_left_manifest(const NodeState& state) const;
  bool is_replaced_by_upgrade(const NodeState& state, const Pool& pool) const;
  // Whether the manifest asks again for a pool that this node was made to replace.
  bool is_reverted(const NodeState& state) const;
  // Whether the node that worked at this place of its pool is gone, and no other has joined there yet.
  bool is_vacant(const MachineIdentity& node) const {
    return vacancies_.contains({pool_key(node), node.ordinal});
  }
  // The policy's, with a percentage worked out.
  int max_unavailable() const;
  // Whether it has, or has had, a control plane.
  bool established() const;
  const std::string& settings_for(Role role) const {
    return role == Role::Control ? control_settings_ : compute_settings_;
  }

  ClusterInput input;
  const ClusterSpec* spec = nullptr;  // Null if the cluster is gone from the manifest.
  Policy policy;
  Duration min_ready{};
  Version version;                         // The oldest API server's; for a new cluster, the manifest's.
  Version newest_version;                  // The newest control node's, at which another one joins.
  Version target_version;                  // The manifest's.
  std::vector<NodeState> node_states;      // By role, pool and ordinal.
  std::vector<DesiredNode> desired_nodes;  // Likewise.
  // The unlocked nodes that have reached `maxNodeAge`, and stay wanted until their turn. Oldest first.
  std::vector<const NodeState*> overdue;
  std::vector<const NodeState*> cut_off;  // They are Ready, though their hosts do not answer or are unknown.
  bool has_stray = false;
  FailureDomains failures;
  int control_desired_nodes = 0;
  std::optional<std::string> silent_candidate;  // The first host that was to be claimed and does not answer.
  std::optional<Time> changes_at;

 private:
  struct WantedPool {
    const Pool* pool = nullptr;
    std::string spec_hash;
    int size = 0;
  };

  void collect_node_states();
  void assess(NodeState& state);
  Health judge(const NodeState& state);
  bool has_passed(Time moment);
  void assess_repair(NodeState& state);
  void find_vacancies();
  void add_pool(const Pool& pool);
  std::set<int> wanted_ordinals(const Pool& pool) const;
  void fill_desired_nodes(const Pool& pool);
  void fill_place(DesiredNode& place, std::span<NodeState> states);
  bool yields_to_successor(const NodeState& state) const;
  bool is_overdue(const NodeState& state);
  void fill_static_desired_nodes(const Pool& pool);
  void find_superseded();
  void take_stock();
  Version running_version() const;

  std::unordered_map<std::string_view, const NodeRecord*> records_by_name_;
  std::unordered_map<std::string_view, const NodeState*> states_by_name_;
  std::map<PoolKey, WantedPool> pools_;
  std::multimap<PoolKey, const PoolRecord*> recorded_pools_;
  std::set<std::string> wanted_hosts_;                         // Their hashes.
  std::map<std::string_view, const NodeState*> host_holders_;  // By the host's hash.
  std::set<std::pair<PoolKey, int>> vacancies_;                // By pool and ordinal.
  std::set<std::string> replaced_for_age_;
  std::string control_settings_;
  std::string compute_settings_;
};

}  // namespace repool::diff
