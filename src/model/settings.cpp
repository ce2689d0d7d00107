#include "model/settings.hpp"

#include <algorithm>
#include <array>

#include "model/ipv4.hpp"
#include "model/text.hpp"

namespace repool {
namespace {

// These only steer kubeadm while it runs.
constexpr std::array<std::string_view, 3> passing_patches{"InitConfiguration", "JoinConfiguration",
                                                          "UpgradeConfiguration"};

}  // namespace

StringMap network_fields(const std::string& network, const PodNetwork& pods) {
  const auto range = parse_range(network);
  return {{"network", range ? format_range(*range) : network},
          {"podRange", pods.pod_range},
          {"serviceRange", pods.service_range},
          {"podNetwork", pods.routed ? "Mesh" : "None"}};
}

std::string settings_digest(const Settings& settings, Role role) {
  if (role == Role::LoadBalancer) return "";
  std::string text;
  // Unset fields are left out, so that a field added later changes no existing digest.
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) text += name + "=" + std::to_string(value.size()) + ":" + value + "\n";
  };
  add("imageRepository", settings.image_repository);
  add("proxy", settings.proxy.endpoint);
  if (!settings.proxy.endpoint.empty()) add("noProxy", settings.proxy.no_proxy);
  for (const auto& [target, patch] : settings.patches) {
    const bool lasts = std::ranges::count(passing_patches, target) == 0;
    if (role == Role::Control ? lasts : target == "KubeletConfiguration") add(target, patch);
  }
  for (const auto& file : settings.files) {
    if (file.is_for(role)) add("file " + file.path, file.mode + file.content);
  }
  add("packages", join(settings.extra_packages, ","));
  add("osUpgradeToken", settings.os_upgrade_token);
  if (role == Role::Control) {
    add("apiHost", settings.api_endpoint.substr(0, settings.api_endpoint.rfind(':')));
    add("certSANs", join(settings.cert_sans, ","));
    add("encryptSecrets", settings.encrypt_secrets == true ? "true" : "");
  }
  return text.empty() ? "" : "v1-" + sha256(text).substr(0, 12);
}

}  // namespace repool
