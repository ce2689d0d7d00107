#include "manifest/policy/host_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "manifest/policy/named_files.hpp"
#include "manifest/validation/names.hpp"
#include "manifest/yaml/encoding.hpp"
#include "model/spelling.hpp"
#include "model/workload.hpp"

namespace repool::manifest {
namespace {

constexpr std::size_t most_host_file_bytes = std::size_t{1024} * 1024;

struct OwnedPath {
  std::string_view start;
  std::string_view instead;
};

constexpr std::string_view use_patches =
    "Use the policy's patches, or a path such as /etc/kubernetes/audit/policy.yaml.";
constexpr std::string_view use_disk =
    "Give a path on the host's disk. For a sysctl, write a file in /etc/sysctl.d.";
constexpr std::array<OwnedPath, 17> owned_paths{{
    {"/etc/kubernetes/manifests", use_patches},
    {"/etc/kubernetes/pki", use_patches},
    {"/etc/kubernetes/admin.conf", use_patches},
    {"/etc/kubernetes/super-admin.conf", use_patches},
    {"/etc/kubernetes/kubelet.conf", use_patches},
    {"/etc/kubernetes/controller-manager.conf", use_patches},
    {"/etc/kubernetes/scheduler.conf", use_patches},
    {"/var/lib/kubelet/config.yaml", use_patches},
    {"/var/lib/kubelet/kubeadm-flags.env", use_patches},
    {"/var/lib/kubelet/pki", use_patches},
    {"/var/lib/kubelet/pods", use_patches},
    {"/var/lib/etcd", use_patches},
    {"/etc/containerd/config.toml", "For a registry, write a hosts.toml below /etc/containerd/certs.d."},
    {"/proc", use_disk},
    {"/sys", use_disk},
    {"/dev", use_disk},
    {"/run", use_disk},
}};

void check_host_path(const Field& field, DiagnosticCollector& collector) {
  const auto& path = field.text;
  const auto refuse = [&](std::string_view problem, std::string_view hint) {
    collector.error(field.position, fmt::format("{} {}", field.path, problem), std::string(hint));
  };
  if (path != normal_path(path))
    return refuse("is not a plain path of a file",
                  "Write it without .., a lone dot, or a doubled or final slash.");
  if (path.find("/repool") != std::string::npos || path.find("-repool.") != std::string::npos)
    return refuse("is among the names that repool keeps for its own files",
                  "Choose a name without \"repool\".");
  for (const auto& owned : owned_paths) {
    if (is_within(path, owned.start) || is_within(owned.start, path))
      return refuse(fmt::format("collides with {}, which is not the policy's to write", owned.start),
                    owned.instead);
  }
}

// sysctl, modprobe and the shell read a byte-order mark or a carriage return as part of a word.
std::string host_file_text(const Field& field, const SourceFile& file, DiagnosticCollector& collector) {
  Source source{.path = file.path};
  try {
    decode(file.content, source);
  } catch (const Unreadable& fault) {
    collector.error(field.position,
                    fmt::format("{} names {}, which is not text: line {}: {}", field.path,
                                in_quotes(field.text), fault.position.line, fault.what()),
                    "Save it as UTF-8. Give a key in its armoured form, and put a program in a package.");
  }
  return std::move(source.text);
}

HostFile read_host_file(const Field& entry, const NamedFileReader& read_named,
                        DiagnosticCollector& collector) {
  HostFile file{.path = entry["path"].text, .content = entry["content"].text};
  if (entry["path"]) check_host_path(entry["path"], collector);
  if (const auto& mode = entry["mode"]) file.mode = "0" + mode.text.substr(mode.text.size() - 3);
  if (entry["content"].absent() == entry["source"].absent())
    collector.error(entry.position, entry.path + " needs either content or source", "Give exactly one.");
  if (auto source = read_named_path(entry["source"], Named::File, read_named, "files/audit.yaml", collector))
    file.content = host_file_text(entry["source"], *source, collector);
  if (const auto& roles = entry["roles"]) {
    file.on_control = std::ranges::count(roles.children, "control", &Field::text) > 0;
    file.on_compute = std::ranges::count(roles.children, "compute", &Field::text) > 0;
  }
  return file;
}

bool host_files_collide(const HostFile& one, const HostFile& other) {
  return ((one.on_control && other.on_control) || (one.on_compute && other.on_compute)) &&
         (is_within(one.path, other.path) || is_within(other.path, one.path));
}

}  // namespace

std::vector<HostFile> read_host_files(const Field& list, const NamedFileReader& read_named,
                                      DiagnosticCollector& collector) {
  std::vector<HostFile> files;
  std::size_t bytes = 0;
  for (const auto& entry : list.children) {
    if (!entry) continue;
    auto file = read_host_file(entry, read_named, collector);
    if (file.path.empty()) continue;
    const auto other =
        std::ranges::find_if(files, [&](const HostFile& one) { return host_files_collide(one, file); });
    if (other != files.end()) {
      collector.error(
          entry["path"].position,
          fmt::format("{} collides with the earlier file {}", entry["path"].path, in_quotes(other->path)),
          "Keep one, or give them different roles.");
    }
    bytes += file.content.size();
    files.push_back(std::move(file));
  }
  if (bytes > most_host_file_bytes)
    collector.error(list.position, "files hold more than 1 MiB together",
                    "Put large files in a package or an image.");
  std::ranges::sort(files, {}, [](const HostFile& file) { return std::tie(file.path, file.on_control); });
  return files;
}

std::vector<std::string> read_extra_packages(const Field& list, DiagnosticCollector& collector) {
  constexpr std::array owned{"kubeadm", "kubelet", "kubectl", "containerd", "containerd.io"};
  std::vector<std::string> names;
  for (const auto* name : distinct_names(list, collector)) {
    if (std::ranges::count(owned, name->text) > 0) {
      collector.error(name->position, fmt::format("package {} is repool's to install", in_quotes(name->text)),
                      "Take it out: its version follows the cluster's.");
    }
    names.push_back(name->text);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace repool::manifest
