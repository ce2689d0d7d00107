#include "diff/data/local_data.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "diff/data/data_markers.hpp"
#include "diff/data/host_paths.hpp"
#include "diff/data/volume_nodes.hpp"
#include "diff/index/controller_index.hpp"
#include "diff/index/lookup.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// A CronJob names its Jobs after itself and the minute.
bool is_run_of(const Pod& pod, const Controller& cron_job) {
  if (!pod.owner || pod.owner->kind != "Job" || cron_job.kind != "CronJob" || pod.ns != cron_job.ns)
    return false;
  const auto& job = pod.owner->name;
  const auto dash = job.find_last_not_of("0123456789");
  return dash == cron_job.name.size() && job.starts_with(cron_job.name + "-");
}

class LocalDataFinder {
 public:
  LocalDataFinder(const ClusterData& cluster, const std::vector<LeavingNode>& leaving, bool for_host_check)
      : cluster_(cluster), for_host_check_(for_host_check), index_(cluster.nodes) {
    for (const auto& node : leaving) leaving_[node.name] = nullptr;
    for (const auto& node : cluster.nodes) {
      if (const auto entry = leaving_.find(node.name); entry != leaving_.end()) entry->second = &node;
    }
    for (const auto& node : leaving) {
      if (leaving_.at(node.name) == nullptr) stand_in_for(node);
      machines_[node.name] = &node;
      add_machine(node);
    }
  }

  std::map<std::string, std::vector<LocalData>> find() && {
    for (const auto& pod : cluster_.workloads.pods) add_pod(pod);
    for (const auto& controller : cluster_.workloads.controllers) add_template(controller);
    for (const auto& job : cluster_.jobs) add_template(job);
    for (const auto& [name, node] : leaving_) add_marks(*node);
    for (const auto& volume : cluster_.volumes) add_volume(volume);
    add_left_files();
    std::map<std::string, std::vector<LocalData>> by_node;
    for (const auto& [name, data] : found_) by_node[name].assign(data.begin(), data.end());
    return by_node;
  }

 private:
  using Kind = LocalData::Kind;

  void add(const Node& node, LocalData data) {
    if (leaving_.contains(node.name) && (for_host_check_ || !data.needs_look))
      found_[node.name].insert(std::move(data));
  }

  void stand_in_for(const LeavingNode& leaving) {
    auto& node = stand_ins_.emplace_back(Node{.name = leaving.name, .metadata = {.labels = leaving.labels}});
    node.metadata.labels.emplace(keys::hostname, node.name);
    leaving_.at(leaving.name) = &node;
    missing_.push_back(&node);
    index_.add(node);
  }

  void add_machine(const LeavingNode& leaving) {
    const Node& node = *leaving_.at(leaving.name);
    add(node, {.kind = leaving.data_disk == DataDisk::Unknown ? Kind::UnseenDisk : Kind::DataDisk,
               .object = "DataDisk " + machine_name(leaving),
               .path = data_disk_path,
               .needs_look = leaving.data_disk == DataDisk::Empty});
    if (leaving.unseen) add(node, {.kind = Kind::UnseenNode, .object = "Machine " + machine_name(leaving)});
  }

  const Node* only_node_of(const Selector& selector, const std::vector<NodeTerm>& affinity) const {
    const auto terms = affinity_of(selector, affinity);
    const auto admitted = terms.empty() ? std::vector<const Node*>() : index_.admitted_by(terms);
    return admitted.size() == 1 ? admitted.front() : nullptr;
  }

  void add_pod(const Pod& pod) {
    for (const auto& claim : pod.ephemeral_claims) ephemeral_.insert(pod.ns + "/" + claim);
    const auto paths = data_paths(pod);
    if (paths.empty()) return;
    if (!pod.node.empty()) mounted_.insert(paths.begin(), paths.end());
    const Node* node = pod.node.empty() ? only_node_of(pod.needs.node_selector, pod.needs.node_affinity)
                                        : entry_or_null(leaving_, pod.node);
    if (node == nullptr || !machines_.contains(node->name)) return;
    // A DaemonSet's pods are also sent to a node that has never worked.
    if (pod.owner && pod.owner->kind == "DaemonSet" && pod.phase == PodPhase::Pending &&
        node->readiness != Readiness::Ready && !machines_.at(node->name)->joined)
      return;
    const auto workload = workload_of(pod);
    for (const auto& path : paths) add(*node, {Kind::HostPath, workload, path});
  }

  std::string workload_of(const Pod& pod) {
    const auto cron_job =
        std::ranges::find_if(cluster_.jobs, [&](const Controller& each) { return is_run_of(pod, each); });
    if (cron_job != cluster_.jobs.end()) return workload_name(*cron_job);
    if (!controllers_) controllers_.emplace(cluster_.workloads.controllers);
    return workload_name(pod, controllers_->controller_of(pod));
  }

  // It shows the data of a workload that has no pod on the node just now.
  void add_template(const Controller& controller) {
    const auto paths = data_paths(controller.host_paths, controller.kind);
    if (paths.empty()) return;
    const auto terms = affinity_of(controller.node_selector, controller.node_affinity);
    const auto admitted = index_.admitted_by(terms);
    const bool is_pinned = !terms.empty() && admitted.size() == 1;
    for (const auto* node : admitted) {
      const auto* machine = entry_or_null(machines_, node->name);
      if (machine == nullptr || (terms.empty() && runs_only_control_plane(*node))) continue;
      for (const auto& path : paths) {
        if (is_pinned) {
          add(*node, {Kind::HostPath, workload_name(controller), path});
        } else if (machine->joined) {
          // With no pod to show where it runs, it may have run anywhere since the last observation.
          const bool has_pods = controller.kind != "CronJob" && controller.replicas > 0;
          const bool needs_look = has_pods || can_be_searched(*machine);
          left_.push_back({node, {Kind::LeftFiles, workload_name(controller), path, "", "", needs_look}});
        }
      }
    }
  }

  static bool can_be_searched(const LeavingNode& machine) { return !machine.dead && !machine.silent; }

  // Last, since what is named already is not named twice.
  void add_left_files() {
    for (const auto& [name, machine] : machines_) {
      for (const auto& [path, writer] : machine->written_paths) {
        const auto object = writer.empty() ? "Machine " + machine_name(*machine) : writer;
        left_.push_back(
            {leaving_.at(name), {Kind::LeftFiles, object, path, "", "", can_be_searched(*machine)}});
      }
    }
    std::ranges::stable_sort(left_, {}, [](const auto& entry) { return entry.second.needs_look; });
    for (const auto& [node, data] : left_) {
      if (!is_named(*node, data)) add(*node, data);
    }
  }

  // A folder above it does not count, since a gate may guard that for another application.
  bool is_named(const Node& node, const LocalData& data) const {
    const auto known = found_.find(node.name);
    return known != found_.end() && std::ranges::any_of(known->second, [&](const LocalData& other) {
             return other.path == data.path && other.kind != Kind::DataDisk &&
                    (data.needs_look || !other.needs_look);
           });
  }

  void add_marks(const Node& node) {
    ephemeral_.merge(marked_ephemeral_claims(node));
    used_claims_[node.name] = marked_used_claims(node);
    for (const auto& [workload, path] : marked_host_paths(node)) {
      const auto known = found_.find(node.name);
      if (known == found_.end() || !known->second.contains({Kind::HostPath, workload, path}))
        add(node, {Kind::LeftHostPath, workload, path});
    }
  }

  void add_volume(const PersistentVolume& volume) {
    if (volume.state == PersistentVolume::State::Unused || ephemeral_.contains(volume.claim)) return;
    const bool bound = volume.state == PersistentVolume::State::Bound;
    LocalData data{Kind::Volume, "PersistentVolume " + volume.name, volume.path, bound ? volume.claim : "",
                   volume.storage_class};
    if (!is_stored_on_nodes(volume)) return add_replicas(volume, std::move(data));
    const auto admitted = index_.admitted_by(volume.affinity);
    const auto holders = volume_nodes_.holders(volume, admitted);
    for (const auto* node : holders) add(*node, data);
    if (!for_host_check_ || volume.path.empty()) return;
    data.needs_look = true;
    for (const auto& [name, node] : leaving_) {
      const bool may_have_it = admitted.empty() || std::ranges::count(admitted, node) > 0;
      if (may_have_it && std::ranges::count(holders, node) == 0) add(*node, data);
    }
  }

  bool was_used(const PersistentVolume& volume, const Node& node) const {
    const auto* machine = entry_or_null(machines_, node.name);
    return machine != nullptr &&
           (used_claims_.at(node.name).contains(volume.claim) ||
            (!can_be_searched(*machine) && machine->written_paths.contains(volume.path)));
  }

  // Its storage pods show which nodes have replicas. With none of those in sight, any node may.
  void add_replicas(const PersistentVolume& volume, LocalData data) {
    const auto* folder = storage_folder_of(volume);
    if (folder == nullptr) return;
    const auto is_there = [&](const std::string& path) { return is_within(path, folder); };
    if (std::ranges::any_of(mounted_, is_there)) return;
    data.kind = Kind::Replica;
    data.path = folder;
    for (const auto& [name, node] : leaving_) {
      if (machines_.at(name)->joined && !runs_only_control_plane(*node)) add(*node, data);
    }
  }

  const ClusterData& cluster_;
  bool for_host_check_;
  NodesByLabel index_;
  std::map<std::string_view, const Node*> leaving_;
  std::deque<Node> stand_ins_;  // In the place of the Nodes that are gone.
  std::vector<const Node*> missing_;
  std::map<std::string_view, const LeavingNode*> machines_;
  std::map<std::string_view, std::set<std::string>> used_claims_;
  std::set<std::string> mounted_;  // The data paths of pods, on any node.
  std::vector<std::pair<const Node*, LocalData>> left_;
  std::set<std::string> ephemeral_;
  std::map<std::string, std::set<LocalData>> found_;
  std::optional<ControllerIndex> controllers_;  // Few clusters need it.
  VolumeNodes volume_nodes_{index_, missing_, cluster_.workloads.pods,
                            std::bind_front(&LocalDataFinder::was_used, this)};
};

}  // namespace

std::map<std::string, std::vector<LocalData>> find_local_data(const ClusterData& cluster,
                                                              const std::vector<LeavingNode>& leaving,
                                                              bool for_host_check) {
  if (leaving.empty()) return {};
  return LocalDataFinder(cluster, leaving, for_host_check).find();
}

std::string machine_name(const LeavingNode& node) {
  return node.machine_id.empty() ? node.name : node.name + "/" + sha256(node.machine_id).substr(0, 8);
}

}  // namespace repool::diff
