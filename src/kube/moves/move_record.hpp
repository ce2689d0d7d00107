// A move as the cluster keeps it: a retained PersistentVolume that stands for the files on the source. So
// every check for local data sees those files, also while the volume that moves does not exist.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>

#include "model/volume_move.hpp"

namespace repool::kube {

inline constexpr const char* move_label = "repool.dev/volume-move";

// The required node affinity of a volume on that host.
nlohmann::json affinity_for_host(const std::string& hostname);

nlohmann::json record_of(const VolumeMove& move);
// A merge patch from the move's resource version to the move.
nlohmann::json record_patch(const VolumeMove& move);
// Throws if it is malformed.
VolumeMove move_from(const nlohmann::json& record);
// Nothing unless it is a record, and well formed.
std::optional<VolumeMove> move_in(const nlohmann::json& volume);
// Somebody has deleted it, and nothing is left to undo.
bool is_given_up(const nlohmann::json& record);

}  // namespace repool::kube
