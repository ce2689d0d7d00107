// What a removal, or work in place, writes on a Node. It is there, not in the status, so that it changes
// together with the cordon.
#pragma once

#include <optional>

#include "model/node.hpp"
#include "model/plan.hpp"
#include "model/version.hpp"
#include "model/wait.hpp"

namespace repool::diff {

// The scheduler avoids the node, but may still use it when there is no other room.
Node marked_outgoing(Node node);
// Outgoing and cordoned, with the drain's clock set to `now`. A cordon that is there already stays the
// operator's.
Node marked_draining(Node node, Time now);
// With the drain's clock stopped, so that time spent held does not count towards its timeout.
Node marked_paused(Node node);
// Its drain only waits for pods that must finish, so it keeps no other node waiting.
Node marked_waiting_for_jobs(Node node);
// A pause, and the end of its cordon, take this off again.
Node marked_excluded_from_load_balancers(Node node, Time now);
std::optional<Time> excluded_since(const Node& node);
// Its Node keeps a pod from another node, so it is deleted before its machine.
Node marked_delete_first(Node node);
// Tells Kubernetes that the machine is off, which frees its pods and volumes.
Node marked_out_of_service(Node node);
// Cordoned for work in place, with the drain's clock set to `now`.
Node marked_in_maintenance(Node node, Time now);

struct LastService {
  Version version;
  Time at;
};
// Its host has been worked on, and its kubelet is to report this version.
Node marked_serviced(Node node, const LastService& last);
// Open to pods again, unless the cordon is the operator's. It stays in maintenance until they are back.
Node marked_reopened(Node node);

// With all of the above undone, and nothing else.
Node without_marks(Node node);

bool is_marked_outgoing(const Node& node);
// Whether a removal has got as far as the cordon, be it paused or not.
bool removal_has_begun(const Node& node);
std::optional<Time> drain_started(const Node& node);
bool waits_for_jobs(const Node& node);
// What the status has to keep of a Node that is marked to be deleted first. Empty for any other.
StringMap drain_marks(const Node& node);
// The Node of a step that has such marks, as far as they and the manifest tell.
Node deleted_node(const Step& step);
bool is_in_maintenance(const Node& node);
std::optional<LastService> last_service(const Node& node);

// It stays until the node is Ready again.
struct RepairAttempt {
  Restart restart = Restart::None;  // None: a reboot was due, and the machine cannot have one.
  Time at;
};
Node marked_repair_attempt(Node node, const RepairAttempt& attempt);
std::optional<RepairAttempt> last_repair_attempt(const Node& node);

// What a locked node waits for, with the command that releases it.
Wait lock_wait(const Node& node);

}  // namespace repool::diff
