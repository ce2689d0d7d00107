// Which of a pod's hostPath volumes hold data, and which only lead into the host's system.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/workload.hpp"

namespace repool::diff {

// A hostPath PersistentVolume is data, unless it leads to the kernel, a socket or the host's logs.
bool is_data_volume_path(std::string_view path);

// `kind` is that of their workload.
std::vector<std::string> data_paths(const std::vector<HostPath>& mounts, std::string_view kind = "");
std::vector<std::string> data_paths(const Pod& pod);

}  // namespace repool::diff
