// The port to one cluster's Kubernetes API. Calls may come from several threads, and throw on failure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/ports/addons.hpp"
#include "apply/ports/gates.hpp"
#include "apply/ports/volumes.hpp"
#include "model/contents.hpp"
#include "model/event.hpp"
#include "model/node.hpp"
#include "model/workload.hpp"

namespace repool::apply {

struct Eviction {
  enum class Outcome {
    Accepted,
    Gone,     // No pod of that name and UID.
    Refused,  // By a budget, by two budgets on one pod, by a webhook, or to shed load.
  };
  Outcome outcome = Outcome::Accepted;
  std::string message;     // The server's, if refused.
  Duration retry_after{};  // If it sheds load.
  bool by_budget = false;
};

// Why the server does not let a pod be changed or made.
struct PodRefusal {
  std::string message;
  bool may_pass = false;  // As when a webhook does not answer.
};

class Cluster {
 public:
  virtual ~Cluster() = default;

  // The API server's clock, to within a second, as its answers have shown it. It asks nobody.
  virtual Time now() = 0;

  // Watched views, sorted by namespace and name. They may lag a little, and a change to one wakes the clock.
  // A view that is no longer being kept current throws. `nodes` shows this object's own writes, and what
  // `read_node` found, at once.
  virtual std::vector<Node> nodes() = 0;
  virtual Workloads workloads() = 0;
  // By the same view, without a copy of it.
  virtual bool has_surging_pod() = 0;

  // Read from the server now, for the decisions that must not rest on a view.
  virtual std::optional<Node> read_node(const std::string& name) = 0;
  virtual std::vector<Pod> read_pods_on(const std::string& node) = 0;
  virtual std::vector<AttachedVolume> read_attached_volumes(const std::string& node) = 0;
  virtual std::vector<PersistentVolume> read_persistent_volumes() = 0;
  // Those that have a hostPath, or for pods a claim.
  virtual std::vector<Pod> read_pods_with_volumes() = 0;
  virtual std::vector<Controller> read_jobs() = 0;
  // Why admission would refuse this replica's replacement, by a dry run. Empty if it would not, or if the
  // login may not ask.
  virtual std::string read_admission(const Pod& pod) = 0;
  // It changes nothing. What the login may not read is named in the result; any other failure throws.
  virtual ClusterObjects read_cluster_objects(bool with_api_uses) = 0;

  // Changes labels, annotations, taints and `unschedulable` from `before` to `after`. Returns nothing, and
  // changes nothing, if the Node is gone or is no longer at `before`'s resource version.
  virtual std::optional<Node> update_node(const Node& before, const Node& after) = 0;
  // True once it is gone. False if a finalizer holds it, or, with nothing changed, if it is no longer at this
  // UID and resource version.
  virtual bool delete_node(const Node& node) = 0;
  // One call to the Eviction API, with a UID precondition and the pod's own grace period.
  virtual Eviction evict(const Pod& pod) = 0;
  // The same for a pod that was seen not Ready. It is refused if the pod has become Ready since, and may be
  // for any other change.
  virtual Eviction evict_if_unready(const Pod& pod) = 0;
  // Deletes it past its budget, on the same condition and with its own grace period. False if it has changed.
  virtual bool delete_if_unready(const Pod& pod) = 0;
  // Takes a Deployment's pod out of its ReplicaSet, in one write. A pod that is gone is no refusal.
  virtual std::optional<PodRefusal> start_surge(const Pod& pod, const Surge& surge) = 0;
  // Puts it back. The ReplicaSet then deletes one of its other pods.
  virtual std::optional<PodRefusal> undo_surge(const Pod& pod, const Surge& surge) = 0;
  // Creates a pod of this name, with the label `image_pull`, that has the node pull `source`'s images and
  // runs nothing. It ends within `limit`, and is deleted with `source`. False if the server refuses it.
  virtual bool start_image_pull(const Pod& source, const std::string& name, const std::string& node,
                                Duration limit) = 0;
  virtual void delete_image_pull(const Pod& pod) = 0;

  // Best effort: it returns at once and never throws, and the Event is written later or not at all.
  virtual void post_event(const NodeEvent& event) = 0;

  virtual Gates& gates() = 0;
  virtual Addons& addons() = 0;
  virtual Volumes& local_volumes() = 0;
};

}  // namespace repool::apply
