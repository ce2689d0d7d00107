// What the moves of local volumes ask of the drains, for one pass.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "model/wait.hpp"
#include "model/workload.hpp"

namespace repool::apply {

struct VolumeHolds {
  // By "namespace/name": why a pod that uses the claim is not evicted yet, to follow the pod's name.
  StringMap claims;
  std::map<std::string, Wait> nodes;  // Those whose machines have to stay.
  // Those of them that only keep old files, so that their Nodes can go first.
  std::set<std::string> vacated;
  std::set<std::string> switching;  // The nodes whose pods are Pending for a last copy, which is no fault.
  // For a task, just before an eviction. False if the pod has to stay for now.
  std::function<bool(const Pod&)> prepare_eviction = [](const Pod&) { return true; };

  const std::string* hold_of(const Pod& pod) const {
    for (const auto& claim : pod.claims) {
      if (const auto hold = claims.find(pod.ns + "/" + claim); hold != claims.end()) return &hold->second;
    }
    return nullptr;
  }
};

}  // namespace repool::apply
