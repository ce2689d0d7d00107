#include "kube/moves/move_record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

constexpr int move_format = 1;
// In the order of MoveStage.
constexpr std::array<std::string_view, 6> stage_names{"Preparing", "LastCopy", "Verified",
                                                      "Starting",  "Undoing",  "Failed"};

json state_of(const VolumeMove& move) {
  auto volumes = json::array();
  for (const auto& volume : move.volumes) {
    volumes.push_back({{"name", volume.name},
                       {"claim", volume.claim},
                       {"path", volume.path},
                       {"uid", volume.uid},
                       {"object", parse_or_null(volume.object)}});
  }
  const auto end_of = [](const MoveEnd& end) {
    return json{{"node", end.node}, {"machine", end.machine_id}};
  };
  return {{"format", move_format},
          {"action", move.action == VolumeAction::Move ? "Move" : "Recreate"},
          {"stage", stage_names.at(static_cast<std::size_t>(move.stage))},
          {"source", end_of(move.source)},
          {"target", end_of(move.target)},
          {"volumes", volumes},
          {"maxMiBPerSecond", move.mebibytes_per_second ? json(*move.mebibytes_per_second) : json()},
          {"awaitsPod", move.awaits_pod},
          {"removesVolumes", move.removes_volumes},
          {"podUid", move.pod_uid},
          {"failure", printable(move.failure)},
          {"retryAt", format_time(move.retry_at)}};
}

json metadata_of(const VolumeMove& move) {
  // In these stages the record may be all that is left of a PersistentVolume.
  const bool is_needed = move.stage == MoveStage::LastCopy || move.stage == MoveStage::Verified ||
                         (move.stage == MoveStage::Undoing && move.removes_volumes);
  return {{"annotations", {{move_label, to_json_text(state_of(move))}}},
          {"finalizers", is_needed ? json::array({move_label}) : json::array()}};
}

}  // namespace

json affinity_for_host(const std::string& hostname) {
  const json requirement{{"key", keys::hostname}, {"operator", "In"}, {"values", json::array({hostname})}};
  const json term{{"matchExpressions", json::array({requirement})}};
  return {{"required", {{"nodeSelectorTerms", json::array({term})}}}};
}

json record_of(const VolumeMove& move) {
  auto metadata = metadata_of(move);
  metadata["name"] = move.name;
  metadata["labels"][move_label] = "true";
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolume"},
          {"metadata", metadata},
          {"spec",
           {{"capacity", {{"storage", "1"}}},
            {"accessModes", json::array({"ReadOnlyMany"})},
            {"persistentVolumeReclaimPolicy", "Retain"},
            // No claim has this UID, so none can be bound to it.
            {"claimRef", {{"namespace", "kube-system"}, {"name", move.name}, {"uid", move.name}}},
            {"local", {{"path", move.volumes.at(0).path}}},
            {"nodeAffinity", affinity_for_host(move.source.node)}}}};
}

json record_patch(const VolumeMove& move) {
  auto metadata = metadata_of(move);
  metadata["resourceVersion"] = move.resource_version;
  return {{"metadata", metadata}};
}

VolumeMove move_from(const json& record) {
  const auto state = parse_or_null(text_at(record, {"metadata", "annotations", move_label}));
  VolumeMove move{
      .name = text_at(record, {"metadata", "name"}),
      .resource_version = text_at(record, {"metadata", "resourceVersion"}),
      .action = text_at(state, {"action"}) == "Recreate" ? VolumeAction::Recreate : VolumeAction::Move,
      .source = {text_at(state, {"source", "node"}), text_at(state, {"source", "machine"})},
      .target = {text_at(state, {"target", "node"}), text_at(state, {"target", "machine"})},
      .mebibytes_per_second = number_at(state, {"maxMiBPerSecond"}),
      .awaits_pod = flag_at(state, {"awaitsPod"}),
      .removes_volumes = flag_at(state, {"removesVolumes"}),
      .pod_uid = text_at(state, {"podUid"}),
      .failure = printable(text_at(state, {"failure"})),
      .retry_at = parse_time(text_at(state, {"retryAt"})).value_or(Time{})};
  for (const auto& volume : array_at(state, {"volumes"})) {
    move.volumes.push_back({text_at(volume, {"name"}), text_at(volume, {"claim"}), text_at(volume, {"path"}),
                            text_at(volume, {"uid"}), to_json_text(value_at(volume, {"object"}))});
  }
  const auto* stage = std::ranges::find(stage_names, text_at(state, {"stage"}));
  const auto is_whole = [](const MovedVolume& volume) {
    return !volume.name.empty() && !volume.uid.empty() && is_safe_volume_path(volume.path);
  };
  if (number_at(state, {"format"}) != move_format || stage == stage_names.end() || move.source.node.empty() ||
      move.source.node == move.target.node || move.volumes.empty() ||
      !std::ranges::all_of(move.volumes, is_whole)) {
    throw Error(
        fmt::format("cannot read PersistentVolume {}, which records the move of a local volume: its "
                    "annotation {} is malformed, or is from a newer repool",
                    printable(move.name), move_label));
  }
  move.stage = static_cast<MoveStage>(stage - stage_names.begin());
  return move;
}

std::optional<VolumeMove> move_in(const json& volume) {
  if (text_at(volume, {"metadata", "labels", move_label}).empty()) return std::nullopt;
  try {
    return move_from(volume);
  } catch (const Error&) {
    // It then counts as any retained volume, and so keeps its machine.
    return std::nullopt;
  }
}

bool is_given_up(const json& record) {
  return !text_at(record, {"metadata", "deletionTimestamp"}).empty() &&
         std::ranges::count(texts_at(record, {"metadata", "finalizers"}), move_label) == 0;
}

}  // namespace repool::kube
