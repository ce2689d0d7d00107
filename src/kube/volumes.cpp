#include "kube/volumes.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "kube/fields.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

constexpr const char* hostname_label = "kubernetes.io/hostname";
constexpr std::string_view csi_prefix = "kubernetes.io/csi/";

bool requirement_pins_to(const json& requirement, const Node& node) {
  const auto label = node.metadata.labels.find(hostname_label);
  const auto& hostname = label == node.metadata.labels.end() ? node.name : label->second;
  const auto key = text_at(requirement, {"key"});
  const auto values = texts_at(requirement, {"values"});
  // Drivers for local disks each have a topology key of their own, with one of the two names as its value.
  const auto is_this_node = [&](const std::string& value) {
    return (key != hostname_label && value == node.name) || (key != "metadata.name" && value == hostname);
  };
  return text_at(requirement, {"operator"}) == "In" && !values.empty() &&
         std::ranges::all_of(values, is_this_node);
}

// Terms are alternatives, so each has to pin it. An empty one admits no node.
bool is_pinned_to(const json& volume, const Node& node) {
  const auto pins = [&](const json& requirement) { return requirement_pins_to(requirement, node); };
  bool pinned = false;
  for (const auto& term : array_at(volume, {"spec", "nodeAffinity", "required", "nodeSelectorTerms"})) {
    const auto& labels = array_at(term, {"matchExpressions"});
    const auto& fields = array_at(term, {"matchFields"});
    if (labels.empty() && fields.empty()) continue;
    pinned =
        std::any_of(labels.begin(), labels.end(), pins) || std::any_of(fields.begin(), fields.end(), pins);
    if (!pinned) break;
  }
  return pinned;
}

// The name by which a Node's status reports a CSI volume; empty for any other.
std::string reported_name(const json& spec) {
  const auto driver = text_at(spec, {"csi", "driver"});
  return driver.empty() ? ""
                        : std::string(csi_prefix) + driver + "^" + text_at(spec, {"csi", "volumeHandle"});
}

// The name that Kubernetes gives to the VolumeAttachment of a volume that a Node reports. It is the only link
// to the PersistentVolume when that is of an in-tree type served by a CSI driver.
std::string attachment_name(const std::string& reported, const Node& node) {
  const auto caret = reported.find('^');
  if (!reported.starts_with(csi_prefix) || caret == std::string::npos) return "";
  const auto driver = reported.substr(csi_prefix.size(), caret - csi_prefix.size());
  return "csi-" + sha256(reported.substr(caret + 1) + driver + node.name);
}

// From the name of each VolumeAttachment on the node to its volume's.
StringMap list_attachments(Client& client, const Node& node, const std::stop_token& stop) {
  StringMap attachments;
  const auto take = [&](const json& attachment) {
    if (text_at(attachment, {"spec", "nodeName"}) != node.name) return;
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

struct PersistentVolumes {
  std::map<std::string, Volume> by_name;
  StringMap name_by_reported;
};

PersistentVolumes list_persistent_volumes(Client& client, const Node& node, const std::stop_token& stop) {
  PersistentVolumes found;
  const auto take = [&](const json& object) {
    Volume volume{.name = text_at(object, {"metadata", "name"})};
    const bool bound = text_at(object, {"status", "phase"}) == "Bound";
    const auto& claim = value_at(object, {"spec", "claimRef"});
    if (bound && claim.is_object())
      volume.claim = text_at(claim, {"namespace"}) + "/" + text_at(claim, {"name"});
    volume.local = bound && is_pinned_to(object, node);
    // A retained disk may have a released PersistentVolume beside the one in use.
    const auto reported = reported_name(value_at(object, {"spec"}));
    if (!reported.empty() && (bound || !found.name_by_reported.contains(reported))) {
      found.name_by_reported[reported] = volume.name;
    }
    found.by_name[volume.name] = volume;
  };
  client.list("/api/v1/persistentvolumes", take, {.on_restart = [&] { found = {}; }, .stop = stop});
  return found;
}

}  // namespace

std::vector<Volume> list_volumes_on(Client& client, const Node& node, const json& attached,
                                    const std::stop_token& stop) {
  const auto attachments = list_attachments(client, node, stop);
  auto volumes = list_persistent_volumes(client, node, stop);
  const auto mark_attached = [&](const std::string& name) {
    auto& volume = volumes.by_name[name];
    volume.name = name;
    volume.attached = true;
  };
  for (const auto& attachment : attachments) mark_attached(attachment.second);
  for (const auto& entry : attached) {
    const auto reported = text_at(entry, {"name"});
    if (attachments.contains(attachment_name(reported, node))) continue;
    const auto known = volumes.name_by_reported.find(reported);
    mark_attached(known == volumes.name_by_reported.end() ? reported : known->second);
  }
  std::vector<Volume> tied;
  for (const auto& entry : volumes.by_name) {
    if (entry.second.attached || entry.second.local) tied.push_back(entry.second);
  }
  return tied;
}

}  // namespace repool::kube
