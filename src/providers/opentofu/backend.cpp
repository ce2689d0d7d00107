#include "providers/opentofu/backend.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::opentofu {
namespace {

using Json = nlohmann::json;

const std::map<std::string_view, std::vector<std::string>>& known_backends() {
  static const std::map<std::string_view, std::vector<std::string>> backends{
      {"azurerm", {"ARM_", "AZURE_"}},
      {"consul", {"CONSUL_"}},
      {"cos", {"TENCENTCLOUD_"}},
      {"gcs", {"GOOGLE_", "CLOUDSDK_"}},
      {"kubernetes", {"KUBE_", "KUBERNETES_"}},
      {"local", {}},
      {"oss", {"ALICLOUD_", "ALIBABA_CLOUD_"}},
      {"pg", {"PG"}},
      {"s3", {"AWS_"}}};
  return backends;
}

// In a .tf.json file every string, keys included, is a template.
std::string without_templates(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "${" || text.substr(at, 2) == "%{") result += text[at];
    result += text[at];
  }
  return result;
}

Json as_literal(const Json& value) {
  if (value.is_string()) return without_templates(value.get<std::string>());
  if (!value.is_structured()) return value;
  auto result = value.is_array() ? Json::array() : Json::object();
  for (const auto& item : value.items()) {
    if (value.is_array()) {
      result.push_back(as_literal(item.value()));
    } else {
      result[without_templates(item.key())] = as_literal(item.value());
    }
  }
  return result;
}

bool is_lasting_path(const Json& value) {
  if (!value.is_string()) return false;
  const auto path = std::filesystem::path(value.get<std::string>()).lexically_normal();
  const auto from_cache = path.lexically_relative(cache_directory().lexically_normal());
  return path.is_absolute() && (from_cache.empty() || *from_cache.begin() == "..");
}

}  // namespace

std::string backend_file(const CloudProvider& provider) {
  const auto& module = provider.module;
  const auto refusal = [&](const std::string& cause) {
    return Error(fmt::format("cannot keep the state of provider {} in the backend \"{}\": {}", provider.name,
                             printable(module.backend_type), cause));
  };
  if (!known_backends().contains(module.backend_type)) {
    std::vector<std::string> names;
    for (const auto& backend : known_backends()) names.emplace_back(backend.first);
    throw refusal("use one of " + join(names, ", "));
  }
  auto config = Json::parse(module.backend_config.empty() ? "{}" : module.backend_config, nullptr, false);
  if (!config.is_object()) throw refusal("its config is not an object");
  if (module.backend_type == "local" && (!is_lasting_path(config.value("workspace_dir", Json())) ||
                                         (config.contains("path") && !is_lasting_path(config["path"])))) {
    throw refusal(
        "config.workspace_dir, and config.path if given, have to be absolute and outside repool's cache");
  }
  // S3 alone takes no lock unless it is asked to.
  if (module.backend_type == "s3" && !config.contains("dynamodb_table")) config.emplace("use_lockfile", true);
  Json file;
  file["terraform"]["backend"][module.backend_type] = as_literal(config);
  return file.dump();
}

std::vector<std::string> backend_variables(std::string_view type) {
  const auto found = known_backends().find(type);
  return found == known_backends().end() ? std::vector<std::string>{} : found->second;
}

}  // namespace repool::opentofu
