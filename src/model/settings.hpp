// How a cluster's hosts are installed and configured. It comes from the RolloutPolicy, but for the proxy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/machine.hpp"
#include "model/node_metadata.hpp"

namespace repool {

// A flat apt repository that has kubeadm, kubelet and kubectl.
struct PackageRepository {
  std::string url = "https://pkgs.k8s.io/core:/stable:/v{minor}/deb/";  // {minor} stands for, say, "1.34".
  std::string key;       // An armoured OpenPGP key. Empty: the repository's Release.key, over HTTPS.
  bool trusted = false;  // It is not signed.
  bool operator==(const PackageRepository&) const = default;
};

inline constexpr const char* docker_repository = "https://download.docker.com/linux/{distribution}/";

// None of it can change once the cluster exists.
struct PodNetwork {
  std::string pod_range = "10.244.0.0/16";
  std::string service_range = "10.96.0.0/12";
  bool routed = true;  // By repool, over the mesh. If not, people bring their own CNI.
  bool operator==(const PodNetwork&) const = default;
};

// The fields that cannot change once the cluster exists, by their names in the manifest and the policy.
StringMap network_fields(const std::string& network, const PodNetwork& pods);

struct InstallationProxy {
  std::string endpoint;  // Empty: none.
  std::string no_proxy;  // The user's additions, with commas between.
  bool operator==(const InstallationProxy&) const = default;
};

struct HostFile {
  std::string path;
  std::string content;
  std::string mode = "0644";
  bool on_control = true;
  bool on_compute = true;

  bool is_for(Role role) const { return role == Role::Control ? on_control : on_compute; }
  bool operator==(const HostFile&) const = default;
};

struct Settings {
  PackageRepository packages;
  std::string image_repository;  // Empty: kubeadm's.
  PodNetwork network;
  InstallationProxy proxy;
  std::string api_endpoint;  // "HOST:PORT", or empty.
  std::vector<std::string> cert_sans;
  // JSON with sorted keys, by what it patches: a merge patch for a kind of kubeadm's configuration, such as
  // "KubeletConfiguration", or a strategic one for a static pod, such as "etcd".
  StringMap patches;
  // Laid out like Docker's. Unset: Docker's own, unless `packages` shows that the site has its own mirrors.
  std::optional<PackageRepository> containerd_packages;
  std::optional<bool> encrypt_secrets;  // Unset: in a new cluster, and an existing one stays as it is.
  // What the patches take out of repool's hands.
  std::string etcd_tag;
  bool has_own_encryption = false;
  std::vector<HostFile> files;              // By path.
  std::vector<std::string> extra_packages;  // Sorted.
  std::string os_upgrade_token;             // When it changes, each host's packages are upgraded.
  bool operator==(const Settings&) const = default;
};

// It changes when a running node of this role would have to be configured anew. Empty for the defaults.
std::string settings_digest(const Settings& settings, Role role);

// The oldest minor release whose kubeadm reads the configuration that repool writes.
inline constexpr int oldest_installable_minor = 31;
// Certificates are renewed once they expire within this time.
inline constexpr Duration renewal_margin = 24h * 60;

}  // namespace repool
