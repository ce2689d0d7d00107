#include "report/changed_settings.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "model/url.hpp"

namespace repool::report {
namespace {

void add_fields(const std::string& path, const nlohmann::json& value, StringMap& fields) {
  if (!value.is_object()) {
    fields[path] = value.is_string() ? value.get<std::string>() : value.dump();
    return;
  }
  for (const auto& [key, part] : value.items()) add_fields(fmt::format("{}.{}", path, key), part, fields);
}

StringMap fields_of(const Settings& settings) {
  const auto& packages = settings.packages;
  StringMap fields{
      {"packageRepository.url", packages.url},
      {"packageRepository.key", packages.key.empty() ? "" : "sha256:" + sha256(packages.key).substr(0, 12)},
      {"packageRepository.trusted", packages.trusted ? "true" : "false"},
      {"imageRepository", settings.image_repository},
      {"installationProxy.endpoint", settings.proxy.endpoint},
      {"installationProxy.noProxy", settings.proxy.no_proxy},
      {"apiEndpoint", settings.api_endpoint},
      {"certSANs", join(settings.cert_sans, ", ")},
      {"packages", join(settings.extra_packages, ", ")},
      {"osUpgradeToken", settings.os_upgrade_token}};
  for (const auto& file : settings.files) {
    const auto* roles = file.on_control == file.on_compute ? ""
                        : file.on_control                  ? " (control)"
                                                           : " (compute)";
    fields["file " + file.path + roles] = fmt::format("{} sha256:{:.12}", file.mode, sha256(file.content));
  }
  if (settings.containerd_packages) fields["containerdRepository.url"] = settings.containerd_packages->url;
  if (settings.encrypt_secrets) fields["encryptSecrets"] = *settings.encrypt_secrets ? "true" : "false";
  for (const auto& [target, patch] : settings.patches)
    add_fields(target, nlohmann::json::parse(patch), fields);
  return fields;
}

std::string shown(std::string value) {
  const UrlParts url(value);
  // A password may hold a slash.
  const auto login_end = url.rest.rfind('@');
  if (url.scheme && login_end != std::string_view::npos)
    value.replace(value.size() - url.rest.size(), login_end, "...");
  return value.empty() ? "none" : value;
}

}  // namespace

std::vector<std::string> changed_settings(const Settings& before, const Settings& after) {
  auto old_fields = fields_of(before);
  auto new_fields = fields_of(after);
  for (const auto& field : old_fields) new_fields.try_emplace(field.first);
  std::vector<std::string> changes;
  for (const auto& [name, value] : new_fields) {
    if (value != old_fields[name])
      changes.push_back(fmt::format("{}: {} -> {}", name, shown(old_fields[name]), shown(value)));
  }
  return changes;
}

}  // namespace repool::report
