// Judges each port call by the promises of docs/concepts/safety.md. It sees the world and the manifest, and
// nothing of what repool plans or remembers.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "tests/support/fakes/world.hpp"

namespace repool::test {

struct PortCall {
  std::string verb;
  std::string subject;  // A node's or a pod's full name.

  bool is(std::initializer_list<std::string_view> verbs) const;
  bool is_change() const;
  bool asks_gate() const { return is({"start", "until", "finish", "settled"}); }
};

// One run of repool, as it can be seen from outside.
struct Suspect {
  std::string name;
  int commit = 0;
  Desired desired;
  bool lease_lapsed = false;     // Its own clock says so.
  bool is_rival_source = false;  // It is of another branch or path than the cluster, or of an older commit.
  bool is_force_push = false;    // That older commit is the tip of the cluster's own branch.

  // What it has been told since it last did anything else. A fault that comes after these comes too late.
  std::set<std::string> read_unlocked;
  std::optional<std::vector<EtcdMember>> measured;
  // What it has been told since it last waited.
  bool lease_confirmed = false;
  std::string cleared_pod;  // The UID to which a gate's `until` has said yes.

  std::size_t commits_seen = 0;
  Time looked_at;  // When it last asked for its cluster, as each pass does before it plans.

  const ClusterSpec* spec() const { return desired.clusters.empty() ? nullptr : desired.clusters.data(); }
};

// Of the labels, annotations and taints that others set.
inline constexpr const char* foreign_key = "example.com/theirs";
inline constexpr Duration longest_lag = 2s;

class Oracle {
 public:
  explicit Oracle(World& world) : world_(world) {}

  // The moments of a call, in order. Faults come between the first two, and between the last two.
  void on_request(const Suspect& run, const PortCall& call);
  void before_effect(const Suspect& run, const PortCall& call);
  void after_effect(Suspect& run, const PortCall& call);
  static void on_lost_reply(Suspect& run);

  void on_wait(Suspect& run);
  void on_gate_answer(Suspect& run, const std::string& step, const Pod& pod, bool yes);
  // Before anything but a drain takes replicas down.
  void count_recovered_replicas();
  // Once the faults have stopped, and a run has had its time.
  void check_converged(const Desired& desired);

  void require(bool holds, const char* promise, const std::string& subject = "");

  Lines violations;
  std::set<std::string> cordoned_by_hand;  // Node UIDs.
  std::set<std::string> locked_by_hand;    // Node names, also once they are unlocked.
  int late_locks = 0;                      // Those that came in the instant between a read and its step.
  int overruns = 0;                        // Disruptions that went on after their window had closed.
  int nodes_deleted_first = 0;
  int successors = 0;  // Machines that were made for the age of another.
  Time refused_since;  // Since when admission refuses an app's pods, if it does.
  int pauses = 0;      // Drains whose clock was stopped outside a window or under suspend.

 private:
  // It counts only if the call then has an effect.
  void object_unless(bool holds, const char* promise);

  void judge_source(const Suspect& run, const PortCall& call);
  void judge_lock(const Suspect& run, const PortCall& call);
  void judge_creation(const Suspect& run, const std::string& name);
  void judge_node_edit(const Suspect& run, const Node& before, const Node& after);
  void check_skew();

  bool successors_are_ready(const Suspect& run, const MachineIdentity& old) const;
  bool has_been_ready(const std::string& node, Duration span) const;
  void judge_eviction(const Suspect& run, const Pod& pod);
  void judge_replacement(const Pod& pod);
  void judge_node_deletion(const Node& node, const Machine* machine);
  void note_eviction(const Suspect& run, const Pod& pod);
  void judge_deletion(const Suspect& run, const Machine& machine);
  bool is_gated(const Suspect& run, const Pod& pod) const;

  bool is_wanted(const Suspect& run, const Machine& machine) const;
  bool is_too_old(const Suspect& run, const Machine& machine) const;
  bool has_twin(const Machine& machine) const;
  bool has_pool_failed(const MachineIdentity& identity) const;
  void note_repair_request(const PortCall& call);
  void judge_repair(const Suspect& run, const PortCall& call);
  void judge_repair_deletion(const Suspect& run, const Machine& machine);
  void judge_lost_data(const Suspect& run, const Machine& machine);

  void judge_control_step(const Suspect& run, const PortCall& call);
  void judge_upgrade(const Suspect& run, const Machine& machine);

  bool has_long_worked(const Suspect& run, const std::string& name) const;
  void judge_schedule(const Suspect& run, const PortCall& call);
  void judge_scheduled_edit(const Suspect& run, const Node& before, const Node& after);

  void check_pool(const ClusterSpec& spec, const Pool& pool);
  void check_node(const ClusterSpec& spec, const Pool& pool, const Machine& machine);

  bool has_api() const { return world_.cloud.has_cluster("prod"); }
  bool api_answers() const;
  bool is_alive(const std::string& machine) const;
  const Node* find_node(const std::string& name) const;
  const Machine* find_machine(const std::string& name) const;

  World& world_;

  // Of the call at hand.
  std::vector<const char*> objections_;
  std::size_t effects_before_ = 0;
  bool api_answered_ = false;
  std::optional<Node> node_before_;
  std::optional<Pod> pod_before_;
  bool repeats_upgrade_ = false;

  struct Made {
    MachineIdentity identity;
    std::string endpoint;
  };
  std::map<std::string, Made> made_;         // By name; also those that are gone.
  std::map<std::string, Time> first_ready_;  // By Node UID.
  std::map<std::string, int> taken_down_;    // By app: the evicted replicas that are not back.
  std::set<std::pair<std::string, std::string>>
      awaited_;                            // A node, and an app that was whole until a replica left it.
  std::set<std::string> crashing_before_;  // The UIDs of pods that were down when a drain took another.
  std::set<std::string> deleted_first_;    // The Nodes that went before their machines.
  std::map<std::string, std::set<std::string>> drained_by_;      // By app: the nodes that took those down.
  std::set<std::string> rebooted_;                               // The IDs of machines.
  std::map<std::pair<std::string, int>, std::string> repaired_;  // Likewise, by pool and ordinal.
  std::map<std::string, Time> restarted_;                        // By control node.
  std::map<std::string, std::string> started_;  // Pod UIDs by name, between a gate's `start` and `finish`.
  std::string unsettled_;                       // The pod that last went through the gate, until `settled`.
  int newest_commit_ = 0;                       // Of those for which anything was changed.
  bool has_existed_ = false;
  bool api_was_destroyed_ = false;  // With its cluster, and the locks with it.
};

}  // namespace repool::test
