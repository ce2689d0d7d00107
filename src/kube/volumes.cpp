#include "kube/volumes.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "kube/moves/move_record.hpp"
#include "kube/objects/fields.hpp"
#include "kube/objects/pod_requirements.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

constexpr const char* volumes_path = "/api/v1/persistentvolumes";
constexpr std::string_view csi_prefix = "kubernetes.io/csi/";

struct TopologyLabel {
  const char* key;
  const char* successor;  // What a node may have instead of a beta label.
};

constexpr std::array<TopologyLabel, 4> topology_labels{{
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"topology.kubernetes.io/region", nullptr},
    {"topology.kubernetes.io/zone", nullptr},
}};

// The alternatives that satisfy one of the first and one of the second.
std::vector<NodeTerm> both_of(const std::vector<NodeTerm>& terms, const std::vector<Selector>& alternatives) {
  std::vector<NodeTerm> product;
  for (const auto& term : terms) {
    for (const auto& alternative : alternatives) {
      auto& labels = product.emplace_back(term).labels;
      labels.insert(labels.end(), alternative.begin(), alternative.end());
    }
  }
  return product;
}

// A label of a volume that spans zones joins them with "__".
std::vector<std::string> zones_in(std::string_view label) {
  std::vector<std::string> zones;
  for (auto end = label.find("__"); end != std::string_view::npos; end = label.find("__")) {
    zones.emplace_back(label.substr(0, end));
    label.remove_prefix(end + 2);
  }
  zones.emplace_back(label);
  return zones;
}

// As the scheduler's VolumeZone plugin has it: a node agrees with each of the volume's topology labels, or
// has none at all. Empty if the volume has none.
std::vector<Selector> topology_alternatives(const StringMap& labels) {
  using Operator = LabelRequirement::Operator;
  std::vector<NodeTerm> agreeing{{}};
  Selector unlabelled;
  for (const auto& [key, successor] : topology_labels) {
    unlabelled.push_back({key, Operator::DoesNotExist});
    const auto label = labels.find(key);
    if (label == labels.end() || label->second.empty()) continue;
    const auto zones = zones_in(label->second);
    std::vector<Selector> ways{Selector{{key, Operator::In, zones}}};
    if (successor != nullptr) ways.push_back({unlabelled.back(), {successor, Operator::In, zones}});
    agreeing = both_of(agreeing, ways);
  }
  if (agreeing.front().labels.empty()) return {};
  std::vector<Selector> alternatives{unlabelled};
  for (auto& term : agreeing) alternatives.push_back(std::move(term.labels));
  return alternatives;
}

std::vector<NodeTerm> volume_affinity_from(const json& object) {
  auto terms = node_terms_from(value_at(object, {"spec", "nodeAffinity", "required"}));
  const auto topology = topology_alternatives(text_map_at(object, {"metadata", "labels"}));
  if (topology.empty()) return terms;
  if (terms.empty()) return both_of({NodeTerm{}}, topology);
  // An empty term admits no node, and must not come to admit a zone.
  std::erase(terms, NodeTerm{});
  return terms.empty() ? std::vector{NodeTerm{}} : both_of(terms, topology);
}

// The name by which a Node's status reports a CSI volume; empty for any other.
std::string reported_name(const json& spec) {
  const auto driver = text_at(spec, {"csi", "driver"});
  return driver.empty() ? ""
                        : std::string(csi_prefix) + driver + "^" + text_at(spec, {"csi", "volumeHandle"});
}

// The name that Kubernetes gives to the VolumeAttachment of a volume that a Node reports. It is the only link
// to the PersistentVolume when that is of an in-tree type served by a CSI driver.
std::string attachment_name(const std::string& reported, const std::string& node) {
  const auto caret = reported.find('^');
  if (!reported.starts_with(csi_prefix) || caret == std::string::npos) return "";
  const auto driver = reported.substr(csi_prefix.size(), caret - csi_prefix.size());
  return "csi-" + sha256(reported.substr(caret + 1) + driver + node);
}

// From the name of each VolumeAttachment on the node to its volume's.
StringMap list_attachments(Client& client, const std::string& node, const std::stop_token& stop) {
  StringMap attachments;
  const auto take = [&](const json& attachment) {
    if (text_at(attachment, {"spec", "nodeName"}) != node) return;
    const auto name = text_at(attachment, {"metadata", "name"});
    const auto& source = value_at(attachment, {"spec", "source"});
    auto volume = text_at(source, {"persistentVolumeName"});
    if (volume.empty()) volume = reported_name(value_at(source, {"inlineVolumeSpec"}));
    attachments[name] = volume.empty() ? name : volume;
  };
  client.list("/apis/storage.k8s.io/v1/volumeattachments", take,
              {.on_restart = [&] { attachments.clear(); }, .stop = stop});
  return attachments;
}

PersistentVolume::Source source_from(const json& spec) {
  using Source = PersistentVolume::Source;
  if (spec.contains("local")) return Source::Local;
  if (spec.contains("hostPath")) return Source::HostPath;
  // A source that is not known here may be on the node.
  constexpr std::array network{
      "awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "fc",
      "gcePersistentDisk",    "glusterfs", "iscsi",     "nfs",    "rbd",    "vsphereVolume"};
  return std::ranges::any_of(network, [&](const char* key) { return spec.contains(key); }) ? Source::Network
                                                                                           : Source::Driver;
}

PersistentVolume::State state_from(const json& object) {
  using State = PersistentVolume::State;
  const auto phase = text_at(object, {"status", "phase"});
  if (phase == "Bound") return State::Bound;
  // The annotation stays when somebody takes the claimRef off, to use the data again.
  const bool had_claim =
      value_at(object, {"spec", "claimRef"}).is_object() ||
      value_at(object, {"metadata", "annotations"}).contains("pv.kubernetes.io/bound-by-controller");
  const bool is_deleted = (phase == "Released" || phase == "Failed") &&
                          text_at(object, {"spec", "persistentVolumeReclaimPolicy"}) == "Delete";
  return had_claim && !is_deleted ? State::Retained : State::Unused;
}

PersistentVolume volume_from(const json& object) {
  const auto& spec = value_at(object, {"spec"});
  const auto& claim = value_at(spec, {"claimRef"});
  const auto path = text_at(spec, {"local", "path"}) + text_at(spec, {"hostPath", "path"});
  return {.name = text_at(object, {"metadata", "name"}),
          .claim = claim.is_object() ? text_at(claim, {"namespace"}) + "/" + text_at(claim, {"name"}) : "",
          .affinity = volume_affinity_from(object),
          .source = source_from(spec),
          .state = state_from(object),
          .path = path.empty() ? "" : normal_path(path),
          .storage_class = text_at(spec, {"storageClassName"}),
          .driver = text_at(spec, {"csi", "driver"}),
          .uid = text_at(object, {"metadata", "uid"}),
          .capacity = text_at(spec, {"capacity", "storage"}),
          .is_block = text_at(spec, {"volumeMode"}) == "Block",
          .move = move_in(object),
          .provisioner = text_at(object, {"metadata", "annotations", "pv.kubernetes.io/provisioned-by"})};
}

// A login that may not list claims only loses the rules that select by label.
void add_claim_labels(Client& client, const std::stop_token& stop, std::vector<PersistentVolume>& volumes) {
  std::map<std::string, PersistentVolume*> by_claim;
  for (auto& volume : volumes) {
    if (volume.state == PersistentVolume::State::Bound && !volume.affinity.empty())
      by_claim[volume.claim] = &volume;
  }
  if (by_claim.empty()) return;
  const auto take = [&](const json& claim) {
    const auto& metadata = value_at(claim, {"metadata"});
    const auto volume = by_claim.find(text_at(metadata, {"namespace"}) + "/" + text_at(metadata, {"name"}));
    if (volume != by_claim.end()) volume->second->claim_labels = text_map_at(metadata, {"labels"});
  };
  client.list("/api/v1/persistentvolumeclaims", take,
              {.on_restart = [] {},
               .stop = stop,
               .excuses = [](const http::Response& response) { return response.status == 403; }});
}

struct VolumeNames {
  StringMap claim_by_name;  // Of those that are bound.
  StringMap name_by_reported;
};

VolumeNames list_volume_names(Client& client, const std::stop_token& stop) {
  VolumeNames found;
  const auto take = [&](const json& object) {
    const auto volume = volume_from(object);
    const bool bound = volume.state == PersistentVolume::State::Bound;
    if (bound) found.claim_by_name[volume.name] = volume.claim;
    // A retained disk may have a released PersistentVolume beside the one in use.
    const auto reported = reported_name(value_at(object, {"spec"}));
    if (!reported.empty() && (bound || !found.name_by_reported.contains(reported)))
      found.name_by_reported[reported] = volume.name;
  };
  client.list(volumes_path, take, {.on_restart = [&] { found = {}; }, .stop = stop});
  return found;
}

}  // namespace

std::vector<PersistentVolume> list_persistent_volumes(Client& client, ListOptions options) {
  std::vector<PersistentVolume> volumes;
  options.on_restart = [&] { volumes.clear(); };
  client.list(
      volumes_path, [&](const json& object) { volumes.push_back(volume_from(object)); }, options);
  std::ranges::sort(volumes, {}, &PersistentVolume::name);
  add_claim_labels(client, options.stop, volumes);
  return volumes;
}

std::vector<AttachedVolume> list_attached_volumes(Client& client, const std::string& node,
                                                  const json& attached, const std::stop_token& stop) {
  const auto attachments = list_attachments(client, node, stop);
  auto known = list_volume_names(client, stop);
  std::set<std::string> names;
  for (const auto& attachment : attachments) names.insert(attachment.second);
  for (const auto& entry : attached) {
    const auto reported = text_at(entry, {"name"});
    if (attachments.contains(attachment_name(reported, node))) continue;
    names.insert(known.name_by_reported.try_emplace(reported, reported).first->second);
  }
  std::vector<AttachedVolume> volumes;
  volumes.reserve(names.size());
  for (const auto& name : names) volumes.push_back({name, known.claim_by_name[name]});
  return volumes;
}

}  // namespace repool::kube
