// The Cluster port in memory, with just enough of Kubernetes behind it: controllers, a scheduler and budgets.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "apply/ports/cluster.hpp"
#include "tests/support/fakes/fake_addons.hpp"
#include "tests/support/fakes/fake_gates.hpp"
#include "tests/support/fakes/fake_volumes.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

struct FakeApp {
  std::string name;
  std::string kind = "Deployment";  // Or any other owner's kind.
  int replicas = 1;
  std::string max_unavailable = "25%";
  Duration start_time = 3s;
  Duration stop_time = 2s;
  Lines first_nodes;  // Where its first pods go, as aliases. Later ones are the scheduler's to place.
  bool fits_nowhere = false;
  bool local_data = false;            // Each pod can only come back on the node where it first ran.
  std::set<std::string> broken_pods;  // By name; they never become Ready.
  PodNeeds needs;  // Of which this scheduler knows the node selector, tolerations and spread.
  Duration grace_period = 30s;
  std::vector<HostPath> host_paths;
  std::string fails_on;  // A pool on which its pods never become Ready,
  std::string fault;     // and what they say then.
  std::string refusal;   // If set, no pod of it can be created.
  bool ordered = false;
  StringMap labels;  // Besides "app".
  Duration min_ready{};
  std::optional<Owner> parent;  // Of its controller.
  bool is_slow = false;         // Its controller makes no pod yet, and gives no cause.
  std::string max_surge;        // Empty: its pods do not surge.
  std::optional<int> quota;     // How many pods it may have, terminating ones too.
  Lines claims;                 // Of local volumes. A StatefulSet's are templates.
};

// It is attached to its node, or is a bound local volume that is pinned to it, or both.
struct FakeVolume {
  std::string name;
  std::string claim;
  bool attached = false;
  bool local = false;
  bool operator==(const FakeVolume&) const = default;
};

class FakeCluster : public apply::Cluster {
 public:
  explicit FakeCluster(Timeline& timeline)
      : gated(timeline), addon_port(timeline), volume_port(timeline, *this), timeline_(timeline) {}

  Time now() override { return timeline_.now(); }
  std::vector<Node> nodes() override;
  Workloads workloads() override;
  bool has_surging_pod() override;
  std::optional<Node> read_node(const std::string& name) override;
  std::vector<Pod> read_pods_on(const std::string& node) override;
  std::vector<AttachedVolume> read_attached_volumes(const std::string& node) override;
  std::vector<PersistentVolume> read_persistent_volumes() override;
  std::vector<Pod> read_pods_with_volumes() override;
  std::vector<Controller> read_jobs() override;
  std::optional<Node> update_node(const Node& before, const Node& after) override;
  bool delete_node(const Node& node) override;
  apply::Eviction evict(const Pod& pod) override;
  apply::Eviction evict_if_unready(const Pod& pod) override;
  bool delete_if_unready(const Pod& pod) override;
  std::optional<apply::PodRefusal> start_surge(const Pod& pod, const Surge& surge) override;
  std::optional<apply::PodRefusal> undo_surge(const Pod& pod, const Surge& surge) override;
  bool start_image_pull(const Pod& source, const std::string& name, const std::string& node,
                        Duration limit) override;
  void delete_image_pull(const Pod& pod) override;
  std::string read_admission(const Pod& pod) override;
  ClusterObjects read_cluster_objects(bool with_api_uses) override;
  void post_event(const NodeEvent& event) override { events.push_back(event); }
  apply::Gates& gates() override { return gated; }
  apply::Addons& addons() override { return addon_port; }
  apply::Volumes& local_volumes() override { return volume_port; }

  // What kubelets, operators and users do. A node is named by its name or its alias.
  void register_node(const std::string& name, const NodeMetadata& metadata, const std::string& version);
  bool has_node(const std::string& node) const;
  const Node& node(const std::string& node) const;
  void edit_node(const std::string& node, const std::function<void(Node&)>& edit);
  void set_readiness(const std::string& node, Readiness readiness);
  void lock(const std::string& node, const std::string& value = "true");
  void unlock(const std::string& node);
  void remove_node(const std::string& node);

  // As they are, with no call to the port.
  const std::map<std::string, Node>& current_nodes() const { return nodes_; }
  const std::map<std::string, FakeApp>& apps() const { return apps_; }
  Workloads current_workloads() const;
  bool fails_precondition(const Pod& pod) const {
    const auto believed = believed_unready_.find(pod.uid);
    return believed != believed_unready_.end() && (pod.ready || pod.unready_version != believed->second);
  }

  // The second also lets time go by until its pods are Ready.
  FakeApp& deploy(const FakeApp& app);
  FakeApp& add_app(const FakeApp& app);
  // A Ready pod that no app looks after.
  Pod& add_pod(const std::string& name, const std::string& node, const std::string& owner_kind = "");
  // A Job's pod that cannot be retried, and that ends after this time.
  Pod& add_job(const std::string& name, const std::string& node, Duration runs_for);
  // Past the scheduler.
  void place(Pod& pod, const std::string& node);
  void remove_pod(const std::string& name);
  void set_ready(const std::string& pod, bool ready);
  // The app's new pods crash on this pool. With none, those that have crashed recover.
  void fail_on(const std::string& app, const std::string& pool);
  void add_budget(const std::string& name, const std::string& app, int max_unavailable);
  int available(const std::string& app) const;
  // Runs the controllers and the scheduler, and wakes the clock.
  void settle();

  FakeGates gated;
  FakeAddons addon_port;
  FakeVolumes volume_port;
  std::vector<NodeEvent> events;
  std::vector<ApiUse> api_uses;
  std::map<std::string, Pod> pods;
  std::map<std::string, std::vector<FakeVolume>> volumes;  // By name or alias.
  std::vector<PersistentVolume> other_volumes;
  std::vector<Controller> jobs;
  std::vector<Service> services;
  std::vector<Webhook> webhooks;
  std::optional<apply::PodRefusal> patch_refusal;  // If set, what every change to a pod gets.
  std::optional<Duration> pull_time;               // Unset: pods that pull images are refused.
  bool schedules_on_node_deletion = true;
  StringMap admission_refusals;                 // By app: what a dry run is told.
  std::map<std::string, int> lowest_available;  // By app, just after any eviction.
  std::optional<Workloads> stale_workloads;     // If set, what the view shows.
  std::optional<std::vector<Node>> stale_nodes;
  std::optional<apply::Eviction> eviction_answer;              // If set, what every eviction gets.
  std::map<std::string, std::pair<std::string, int>> budgets;  // App and maxUnavailable, by name.
  std::vector<Budget> fixed_budgets;                           // Their status never changes.

 private:
  std::string resolve(const std::string& node) const;
  std::vector<PersistentVolume> persistent_volumes() const;
  void fill_replicas(FakeApp& app);
  void delete_surplus(const FakeApp& app);
  bool is_at_quota(const FakeApp& app) const;
  bool keeps_spread(const Pod& pod, const Node& node) const;
  void schedule(Pod& pod, FakeApp& app);
  void start(Pod& pod, FakeApp& app);
  apply::Eviction call_eviction(const Pod& pod);
  apply::Eviction decide_eviction(const Pod& pod);
  void terminate(Pod& pod);

  Timeline& timeline_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, FakeApp> apps_;
  StringMap homes_;             // By pod: the node that has its local data.
  StringMap believed_unready_;  // By UID: the version that its last eviction asked for.
  int serial_ = 0;
};

}  // namespace repool::test
