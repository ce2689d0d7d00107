// What a policy has done with the local volumes of a node that is replaced.
#pragma once

#include <optional>
#include <string>

#include "model/scheduling.hpp"

namespace repool {

enum class VolumeAction { Move, Recreate };

struct VolumeRule {
  std::string ns;     // Of its claims. Empty: all.
  Selector selector;  // By the claims' labels. Empty: all.
  VolumeAction action = VolumeAction::Move;
  std::optional<int> mebibytes_per_second;  // For Move. Unset: no limit.
  bool operator==(const VolumeRule&) const = default;
};

}  // namespace repool
