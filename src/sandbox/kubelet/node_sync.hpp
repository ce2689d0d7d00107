// What a stand-in kubelet does for its Node.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "kube/client/client.hpp"
#include "sandbox/store/machine_store.hpp"

namespace repool::sandbox {

// Creates the machine's Node. As a real kubelet does, it takes over a Node that an earlier machine of its
// name left behind, metadata and all. Throws if the name is held by a Node that is not the sandbox's.
void register_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                   const NodeMetadata& metadata);

// The ID of the machine that registered it last. Empty if the Node is not the sandbox's.
std::string machine_id_of(const nlohmann::json& node);
bool is_marked(const nlohmann::json& node, const char* annotation);
// Whether it has an annotation that keeps its kubelet from working.
bool is_marked_silent(const nlohmann::json& node);
// The machine's Node as the API has it now. Null if there is none of its name.
nlohmann::json read_own_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock);

// Sets the Ready condition, the version and the boot ID, if they are not as they should be. False if the Node
// changed meanwhile.
bool report_node(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                 const nlohmann::json& node);
// The same for its Node as it is now, if it has one.
void report_node_now(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock);
void unmark(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
            const std::set<std::string>& annotations);
// Takes the annotations of its `ended_faults` off its Node, and then forgets them.
void unmark_ended_faults(kube::Client& client, MachineStore& machine_store,
                         const MachineStore::KubeletLock& kubelet_lock);
void renew_lease(kube::Client& client, const MachineStore::KubeletLock& kubelet_lock,
                 const nlohmann::json& node);

}  // namespace repool::sandbox
