#include "diff/data/volume_nodes.hpp"

#include <algorithm>
#include <array>

#include "diff/data/host_paths.hpp"
#include "model/text.hpp"

namespace repool::diff {
namespace {

// A network volume is limited to a place, or to the nodes that can reach its storage system.
bool singles_out_nodes(const LabelRequirement& requirement) {
  constexpr std::array places{"zone",         "region",      "location",         "datacenter",        "rack",
                              "availability", "provided-by", "kubernetes.io/os", "kubernetes.io/arch"};
  const auto key = lower_case(requirement.key);
  const auto is_in_key = [&](const char* place) { return key.find(place) != std::string::npos; };
  return requirement.op == LabelRequirement::Operator::In && std::ranges::none_of(places, is_in_key) &&
         std::ranges::count(requirement.values, "true") == 0;
}

}  // namespace

bool is_stored_on_nodes(const PersistentVolume& volume) {
  using Source = PersistentVolume::Source;
  if (volume.source == Source::Local) return true;
  if (volume.source == Source::HostPath) return is_data_volume_path(volume.path);
  const auto names_nodes = [](const NodeTerm& term) {
    return term == NodeTerm() || !term.fields.empty() || std::ranges::any_of(term.labels, singles_out_nodes);
  };
  return volume.source == Source::Driver && !volume.affinity.empty() &&
         std::ranges::all_of(volume.affinity, names_nodes);
}

bool lives_only_on(const PersistentVolume& volume, const Node& node, const NodesByLabel& nodes) {
  return is_stored_on_nodes(volume) && nodes.admits_only(volume.affinity, node);
}

const char* storage_folder_of(const PersistentVolume& volume) {
  if (volume.driver == "driver.longhorn.io") return "/var/lib/longhorn";
  if (volume.driver == "linstor.csi.linbit.com") return "/var/lib/linstor.d";
  if (volume.driver == "io.openebs.csi-mayastor") return "/var/local";
  return volume.driver == "cstor.csi.openebs.io" ? "/var/openebs" : nullptr;
}

bool runs_only_control_plane(const Node& node) {
  return std::ranges::count(node.metadata.taints, std::string_view(keys::control_plane), &Taint::key) > 0;
}

std::vector<const Node*> VolumeNodes::holders(const PersistentVolume& volume,
                                              std::vector<const Node*> admitted) {
  if (admitted.empty()) {
    // The label that pins it may have gone with a Node.
    const auto names_host = [](const NodeTerm& term) {
      return !term.fields.empty() ||
             std::ranges::count(term.labels, keys::hostname, &LabelRequirement::key) > 0;
    };
    return std::ranges::all_of(volume.affinity, names_host) ? admitted : missing_;
  }
  if (volume.source == PersistentVolume::Source::Driver) {
    std::erase_if(admitted, [&](const Node* node) { return !has_replica(*node, volume); });
    return admitted;
  }
  if (admitted.size() == 1) return admitted;
  // A folder is where its pods are or were. With no pod, it may be on any of these nodes.
  const auto users = nodes_using(volume);
  const bool is_in_use =
      std::ranges::any_of(admitted, [&](const Node* node) { return users.contains(node->name); });
  std::erase_if(admitted, [&](const Node* node) {
    if (users.contains(node->name) || was_used_(volume, *node)) return false;
    return is_in_use || (volume.affinity.empty() && runs_only_control_plane(*node));
  });
  return admitted;
}

// A value that other nodes have too only says which of them can reach the storage.
bool VolumeNodes::has_replica(const Node& node, const PersistentVolume& volume) const {
  const auto names_node = [&](LabelRequirement requirement) {
    const auto label = node.metadata.labels.find(requirement.key);
    if (!singles_out_nodes(requirement)) return false;
    if (label == node.metadata.labels.end()) return true;
    requirement.values = {label->second};
    return nodes_.admits_only({{.labels = {requirement}}}, node);
  };
  return std::ranges::any_of(volume.affinity, [&](const NodeTerm& term) {
    return !term.fields.empty() || std::ranges::any_of(term.labels, names_node);
  });
}

std::set<std::string_view> VolumeNodes::nodes_using(const PersistentVolume& volume) {
  if (volume.state != PersistentVolume::State::Bound) return {};
  if (!users_) {
    users_.emplace();
    for (const auto& pod : pods_) {
      for (const auto& claim : pod.claims) (*users_)[pod.ns + "/" + claim].insert(pod.node);
    }
  }
  return (*users_)[volume.claim];
}

}  // namespace repool::diff
