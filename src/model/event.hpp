// A Kubernetes Event about a Node.
#pragma once

#include <string>

namespace repool {

struct NodeEvent {
  std::string node;
  std::string node_uid;
  std::string reason;  // A stable name for programs, such as one of `event_reasons`.
  std::string message;
  bool warning = false;
  bool operator==(const NodeEvent&) const = default;
};

namespace event_reasons {
inline constexpr const char* joined = "Joined";
inline constexpr const char* updated = "Updated";
inline constexpr const char* cordoned = "Cordoned";
inline constexpr const char* uncordoned = "Uncordoned";
inline constexpr const char* drain_started = "DrainStarted";
inline constexpr const char* drain_held = "DrainHeld";
inline constexpr const char* drain_timed_out = "DrainTimedOut";
inline constexpr const char* drain_paused = "DrainPaused";
inline constexpr const char* drain_abandoned = "DrainAbandoned";
inline constexpr const char* volume_move = "VolumeMove";
inline constexpr const char* drained = "Drained";
inline constexpr const char* waiting_for_unlock = "WaitingForUnlock";
inline constexpr const char* waiting = "Waiting";
inline constexpr const char* upgrading = "Upgrading";
inline constexpr const char* upgraded = "Upgraded";
inline constexpr const char* rebooting = "Rebooting";
inline constexpr const char* kubelet_restarted = "KubeletRestarted";
inline constexpr const char* certificates_renewed = "CertificatesRenewed";
inline constexpr const char* powered_off = "PoweredOff";
inline constexpr const char* etcd_member_removed = "EtcdMemberRemoved";
inline constexpr const char* machine_removed = "MachineRemoved";
inline constexpr const char* removed = "Removed";
}  // namespace event_reasons

}  // namespace repool
