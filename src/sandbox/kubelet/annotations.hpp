// What users and tests can set to make a stand-in slow or faulty.
#pragma once

namespace repool::sandbox {

inline constexpr const char* ready_after_annotation = "sandbox.repool.dev/ready-after";          // On a pod.
inline constexpr const char* stop_after_annotation = "sandbox.repool.dev/stop-after";            // On a pod.
inline constexpr const char* finish_after_annotation = "sandbox.repool.dev/finish-after";        // On a pod.
inline constexpr const char* unreachable_annotation = "sandbox.repool.dev/unreachable";          // On a Node.
inline constexpr const char* hung_annotation = "sandbox.repool.dev/hung";                        // On a Node.
inline constexpr const char* kubelet_stopped_annotation = "sandbox.repool.dev/kubelet-stopped";  // On a Node.
inline constexpr const char* data_disk_annotation = "sandbox.repool.dev/data-disk";              // On a Node.

}  // namespace repool::sandbox
