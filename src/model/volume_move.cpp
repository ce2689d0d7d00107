#include "model/volume_move.hpp"

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "model/workload.hpp"

namespace repool {

bool paths_overlap(std::string_view one, std::string_view other) {
  return is_within(one, other) || is_within(other, one);
}

bool is_safe_volume_path(const std::string& path) {
  constexpr std::array<std::string_view, 26> system_folders{"/bin",
                                                            "/boot",
                                                            "/dev",
                                                            "/etc",
                                                            "/lib",
                                                            "/lib32",
                                                            "/lib64",
                                                            "/opt/cni",
                                                            "/opt/containerd",
                                                            "/proc",
                                                            "/root",
                                                            "/run",
                                                            "/sbin",
                                                            "/sys",
                                                            "/usr",
                                                            "/var/backups",
                                                            "/var/lib/apt",
                                                            "/var/lib/cni",
                                                            "/var/lib/containerd",
                                                            "/var/lib/dpkg",
                                                            "/var/lib/etcd",
                                                            "/var/lib/kubelet",
                                                            "/var/lib/repool",
                                                            "/var/lib/systemd",
                                                            "/var/log",
                                                            "/var/spool"};
  constexpr std::array<std::string_view, 6> shared_folders{"/",    "/home",      "/mnt",
                                                           "/tmp", "/var/cache", "/var/tmp"};
  const bool is_home = path.starts_with("/home/") &&
                       (std::ranges::count(path, '/') == 2 || path.find("/.ssh") != std::string::npos);
  return path.starts_with('/') && path == normal_path(path) && path == printable(path) && !is_home &&
         std::ranges::count(shared_folders, path) == 0 &&
         std::ranges::none_of(system_folders,
                              [&](std::string_view folder) { return paths_overlap(path, folder); });
}

}  // namespace repool
