#include "diff/data/host_paths.hpp"

#include <algorithm>
#include <array>

namespace repool::diff {
namespace {

constexpr std::array runtime_folders{"/proc", "/run", "/sys", "/var/lock", "/var/run"};
constexpr std::array log_folders{"/var/log/containers", "/var/log/journal", "/var/log/pods"};

// They lie among the system's folders.
constexpr std::array data_folders{"/run/media", "/var/lib/containers/storage/volumes",
                                  "/var/lib/docker/volumes"};

// What an installation puts there, the next node gets too.
constexpr std::array system_folders{"/bin",
                                    "/boot",
                                    "/lib",
                                    "/lib64",
                                    "/sbin",
                                    "/tmp",
                                    "/home/kubernetes",
                                    "/opt/bin",
                                    "/opt/cni",
                                    "/opt/containerd",
                                    "/opt/kata",
                                    "/opt/nri",
                                    "/root/.falco",
                                    "/var/cache",
                                    "/var/crash",
                                    "/var/log",
                                    "/var/tmp",
                                    "/var/lib/cni",
                                    "/var/lib/containerd",
                                    "/var/lib/containers",
                                    "/var/lib/dbus",
                                    "/var/lib/docker",
                                    "/var/lib/dockershim",
                                    "/var/lib/iscsi",
                                    "/var/lib/juicefs",
                                    "/var/lib/kubelet",
                                    "/var/lib/sss",
                                    "/var/lib/systemd",
                                    "/var/lib/rancher/k3s/agent",
                                    "/var/lib/rancher/k3s/data",
                                    "/var/lib/rancher/rke2/agent",
                                    "/var/lib/k0s/kubelet"};

// Applications keep data below /etc and /usr too, so for them only what begins like this is the system's.
constexpr std::array system_files{"/etc/apparmor",
                                  "/etc/apt",
                                  "/etc/ca-certificates",
                                  "/etc/cni",
                                  "/etc/container",
                                  "/etc/crio",
                                  "/etc/default",
                                  "/etc/docker",
                                  "/etc/fstab",
                                  "/etc/group",
                                  "/etc/host",
                                  "/etc/hpe-storage",
                                  "/etc/iscsi",
                                  "/etc/kubernetes",
                                  "/etc/localtime",
                                  "/etc/lsb-release",
                                  "/etc/lvm",
                                  "/etc/machine-id",
                                  "/etc/mod",
                                  "/etc/os-release",
                                  "/etc/passwd",
                                  "/etc/pki",
                                  "/etc/rancher",
                                  "/etc/resolv.conf",
                                  "/etc/selinux",
                                  "/etc/ssh",
                                  "/etc/ssl",
                                  "/etc/sys",
                                  "/etc/timezone",
                                  "/etc/udev",
                                  "/usr/bin",
                                  "/usr/include",
                                  "/usr/lib",
                                  "/usr/local/bin",
                                  "/usr/local/cuda",
                                  "/usr/local/lib",
                                  "/usr/local/nvidia",
                                  "/usr/local/sbin",
                                  "/usr/local/share/ca-certificates",
                                  "/usr/sbin",
                                  "/usr/share/ca-certificates",
                                  "/usr/share/fonts",
                                  "/usr/share/zoneinfo",
                                  "/usr/src"};

// To mount one of these is to look at the whole host.
constexpr std::array top_folders{"/", "/etc", "/opt", "/usr", "/usr/local", "/usr/share", "/var", "/var/lib"};

// Node agents keep read positions, caches and sockets in a folder whose name begins with theirs.
constexpr std::array agent_names{"addon/splunk",
                                 "alloy",
                                 "amazon",
                                 "antrea",
                                 "auditbeat",
                                 "aws",
                                 "calico",
                                 "cilium",
                                 "csi",
                                 "datadog",
                                 "direct-csi",
                                 "directpv",
                                 "dynatrace",
                                 "elastic-agent",
                                 "falco",
                                 "filebeat",
                                 "flannel",
                                 "fluent",
                                 "gadget",
                                 "grafana-agent",
                                 "heartbeat",
                                 "istio",
                                 "kube-",
                                 "kubevirt-node-labeller",
                                 "linkerd",
                                 "logging-operator",
                                 "microsoft/aznfs",
                                 "netdata",
                                 "metricbeat",
                                 "multus",
                                 "newrelic",
                                 "nfd",
                                 "node-exporter",
                                 "node_exporter",
                                 "nvidia",
                                 "openvswitch",
                                 "otel",
                                 "ovn",
                                 "packetbeat",
                                 "promtail",
                                 "seaweedfs-mount",
                                 "security-profiles-operator",
                                 "spegel",
                                 "spire-agent",
                                 "splunk-otel",
                                 "sysdig",
                                 "tailscale",
                                 "tetragon",
                                 "trident",
                                 "weave"};

constexpr std::array disk_devices{"/dev/disk/", "/dev/dm-", "/dev/drbd", "/dev/md", "/dev/mmcblk",
                                  "/dev/nvme",  "/dev/sd",  "/dev/vd",   "/dev/xvd"};

// Any other folder of devices may be a volume group.
constexpr std::array device_folders{
    "/dev/accel",  "/dev/bus",       "/dev/char",        "/dev/cpu",   "/dev/dri",
    "/dev/dvb",    "/dev/hugepages", "/dev/infiniband",  "/dev/input", "/dev/mapper/control",
    "/dev/mqueue", "/dev/net",       "/dev/nvidia-caps", "/dev/pts",   "/dev/serial",
    "/dev/shm",    "/dev/snd",       "/dev/usb",         "/dev/v4l",   "/dev/vfio"};

bool is_within_any(std::string_view path, const auto& folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

bool starts_with_any(std::string_view text, const auto& beginnings) {
  return std::ranges::any_of(beginnings, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, const auto& parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool is_disk(std::string_view device) {
  return starts_with_any(device, disk_devices) ||
         (std::ranges::count(device, '/') > 2 && !is_within_any(device, device_folders));
}

bool is_runtime_path(std::string_view path) {
  return is_within_any(path, runtime_folders) || path.ends_with(".sock") || path.ends_with(".socket");
}

// Many a tutorial keeps its database below /tmp.
bool is_data_in_scratch_folder(std::string_view path, std::string_view kind) {
  constexpr std::array scratch_folders{"/tmp", "/var/cache", "/var/log", "/var/tmp"};
  constexpr std::array stores{"db", "etcd",     "kafka", "minio", "mongo",
                              "pg", "postgres", "redis", "sql",   "zookeeper"};
  constexpr std::array signs{"data", "storage"};
  const bool is_temporary = is_within(path, "/tmp") || is_within(path, "/var/tmp");
  const bool has_own_folder = std::ranges::count(scratch_folders, path) == 0;
  if (kind == "StatefulSet" && has_own_folder && (is_temporary || is_within(path, "/var/cache"))) return true;
  return is_within_any(path, scratch_folders) && !contains_any(path, std::array{"datadog"}) &&
         (contains_any(path, signs) || (is_temporary && contains_any(path, stores)));
}

// An application, unlike a node's agent, has no business there but to keep its files.
bool is_application_data(const std::string& path, std::string_view kind) {
  constexpr std::array open_folders{"/opt", "/usr/local", "/var", "/var/lib"};
  return std::ranges::count(open_folders, path) > 0 || path.find("backup") != std::string::npos ||
         (is_within(path, "/home/kubernetes") && !is_within(path, "/home/kubernetes/bin")) ||
         is_data_in_scratch_folder(path, kind);
}

bool is_system_path(const std::string& path, std::string_view kind) {
  const bool of_daemon = kind == "DaemonSet";
  if (is_within_any(path, data_folders)) return false;
  if (is_within(path, "/dev")) return !is_disk(path);
  if (is_runtime_path(path)) return true;
  if (!of_daemon && is_application_data(path, kind)) return false;
  if (std::ranges::count(top_folders, path) > 0) return true;
  if (is_within(path, "/etc") || is_within(path, "/usr")) {
    // Such as /usr/local/pgsql/data.
    return (path + "/").find("/data/") == std::string::npos &&
           (of_daemon || starts_with_any(path, system_files));
  }
  if (is_within(path, "/var/lib/rook")) return path.ends_with("/log") || path.ends_with("/crash");
  return is_within_any(path, system_folders);
}

// It ships the containers' logs, or is a network plugin.
bool is_node_agent(const std::vector<HostPath>& mounts, int container) {
  constexpr std::array signs{"/etc/cni", "/opt/cni", "/var/lib/docker/containers", "/var/log/containers",
                             "/var/log/pods"};
  return std::ranges::any_of(mounts, [&](const HostPath& mount) {
    return mount.container == container &&
           (is_within_any(mount.path, signs) || (mount.path == "/var/log" && !mount.writable));
  });
}

// It mounts the folder of its volumes, and those say for themselves whether they hold data.
bool is_provisioner(std::string_view name) {
  // Those of a file server are network volumes, which do not.
  return contains_any(name, std::array{"provisioner", "local-volume", "localpv"}) &&
         !contains_any(name, std::array{"ganesha", "gluster", "nfs", "smb"});
}

// Likewise the pods in which local-path-provisioner and OpenEBS make and delete a volume's folder.
bool is_provisioners_helper(const Pod& pod) {
  return !pod.owner && starts_with_any(pod.name, std::array{"helper-pod-create-", "helper-pod-delete-",
                                                            "init-pvc-", "cleanup-pvc-"});
}

// Its data is etcd's, which the other members have.
bool is_of_control_plane(const Pod& pod) {
  return pod.mirror && pod.ns == "kube-system" &&
         (pod.name == "etcd-" + pod.node || pod.name.starts_with("kube-"));
}

// Azure's blob driver has its cache there, and OpenEBS's ZFS driver the keys to its volumes.
bool is_volume_driver_state(const std::vector<HostPath>& mounts, const HostPath& mount) {
  return (mount.path == "/mnt" || mount.path == "/home/keys") &&
         std::ranges::any_of(mounts, [&](const HostPath& other) {
           return other.container == mount.container && is_within(other.path, "/var/lib/kubelet/plugins");
         });
}

// Not a vector database's.
bool is_agents_folder(std::string_view name) {
  return starts_with_any(name, agent_names) || is_within(name, "vector");
}

bool is_agent_state(std::string_view path, bool is_agent) {
  for (const std::string_view parent : {"/var/lib/", "/var/", "/opt/"}) {
    if (!path.starts_with(parent)) continue;
    return (is_agent && parent != "/opt/") || is_agents_folder(path.substr(parent.size()));
  }
  return is_agent && path == "/home";
}

}  // namespace

bool is_data_volume_path(std::string_view path) {
  return is_within_any(path, data_folders) || !(is_runtime_path(path) || is_within_any(path, log_folders) ||
                                                path == "/var/log" || path == "/etc/localtime");
}

std::vector<std::string> data_paths(const std::vector<HostPath>& mounts, std::string_view kind) {
  const bool of_daemon = kind == "DaemonSet";
  std::vector<std::string> paths;
  for (const auto& mount : mounts) {
    if (!mount.writable || (!mount.block_device && is_system_path(mount.path, kind))) continue;
    if (!of_daemon || !(is_agent_state(mount.path, is_node_agent(mounts, mount.container)) ||
                        is_volume_driver_state(mounts, mount)))
      paths.push_back(mount.path);
  }
  return paths;
}

std::vector<std::string> data_paths(const Pod& pod) {
  if (pod.host_paths.empty() || is_of_control_plane(pod) || is_provisioners_helper(pod)) return {};
  const auto kind = pod.owner ? pod.owner->kind : "";
  if (kind == "DaemonSet" && is_provisioner(pod.owner->name)) return {};
  return data_paths(pod.host_paths, kind);
}

}  // namespace repool::diff
