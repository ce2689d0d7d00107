// What a stand-in kubelet does for a pod on its node.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>

#include "kube/client/client.hpp"
#include "sandbox/store/machine_store.hpp"

namespace repool::sandbox {

// What a kubelet remembers of a pod. The API's own times are to the second only, too coarse for short delays.
struct PodMemory {
  std::optional<Time> started;
  std::optional<Time> told_to_stop;
  std::string complaint;  // The last one made of its annotations.
};

// Takes the pod one step further. Returns how soon to come back even if the pod does not change.
std::optional<Duration> tend_pod(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                                 const nlohmann::json& pod, PodMemory& memory);

}  // namespace repool::sandbox
