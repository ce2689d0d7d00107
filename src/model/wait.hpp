// Why something cannot go on yet.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace repool {

// The text holds no running time, so that an unchanged state reads the same and makes no status commit.
struct Wait {
  std::string node;     // Empty if it concerns the whole cluster.
  std::string reason;   // A stable name for programs, one of `wait_reasons`.
  std::string message;  // For people.
  std::string command;  // What ends the wait, where one command does.
  // Only in a record: since when this node has waited for this reason.
  std::optional<Time> since;
  bool operator==(const Wait&) const = default;
};

namespace wait_reasons {
inline constexpr const char* locked = "Locked";
inline constexpr const char* lock_unreadable = "LockUnreadable";
inline constexpr const char* queued = "Queued";
inline constexpr const char* node_not_ready = "NodeNotReady";
inline constexpr const char* node_cordoned = "NodeCordoned";
inline constexpr const char* too_many_dead = "TooManyDead";
inline constexpr const char* control_plane = "ControlPlaneAtRisk";
inline constexpr const char* unexplained_member = "UnexplainedMember";
inline constexpr const char* upgrade_held = "UpgradeHeld";
inline constexpr const char* host_unreachable = "HostUnreachable";
inline constexpr const char* server_starting = "ServerStarting";
inline constexpr const char* host_busy = "HostBusy";
inline constexpr const char* pulling_images = "PullingImages";
inline constexpr const char* draining = "Draining";
inline constexpr const char* drain_timed_out = "DrainTimedOut";
inline constexpr const char* volume_attached = "VolumeAttached";
inline constexpr const char* local_volume = "LocalVolume";
inline constexpr const char* volume_moving = "VolumeMoving";
inline constexpr const char* load_balancer = "LeavingLoadBalancers";
inline constexpr const char* recovering = "WorkloadRecovering";
inline constexpr const char* workload_down = "WorkloadDown";
inline constexpr const char* replacement_refused = "ReplacementRefused";
inline constexpr const char* replacement_not_ready = "ReplacementNotReady";
inline constexpr const char* change_failed = "ChangeFailed";
inline constexpr const char* job_running = "JobRunning";
inline constexpr const char* node_unfit = "NodeCannotRunPods";
inline constexpr const char* risk = "Risk";
inline constexpr const char* checks_only = "PreflightOnly";
inline constexpr const char* gate = "Gate";
inline constexpr const char* lease_held = "LeaseHeld";
inline constexpr const char* outside_window = "OutsideWindow";
inline constexpr const char* suspended = "Suspended";
inline constexpr const char* check = "Check";
inline constexpr const char* soaking = "CanarySoaking";
inline constexpr const char* approval = "ApprovalNeeded";
inline constexpr const char* halted = "CanaryHalted";
}  // namespace wait_reasons

// Pods that a drain has had made do not come up.
inline bool is_workload_failure(const Wait& wait) {
  return wait.reason == wait_reasons::workload_down || wait.reason == wait_reasons::replacement_not_ready;
}

// The first that has stopped the rollout until a person fixes a workload or the commit, or null.
inline const Wait* find_stop(const std::vector<Wait>& waits) {
  const auto stop = std::ranges::find_if(waits, [](const Wait& wait) {
    return is_workload_failure(wait) || wait.reason == wait_reasons::replacement_refused ||
           wait.reason == wait_reasons::change_failed || wait.reason == wait_reasons::halted;
  });
  return stop == waits.end() ? nullptr : &*stop;
}

}  // namespace repool
