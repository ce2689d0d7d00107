#include "manifest/policy/modules.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "manifest/validation/credentials.hpp"
#include "manifest/validation/free_form.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

constexpr const char* folder_hint = "Write a folder from the repository's root, as in ./modules/gcp.";

// "./a/b", or "./" for the root. Nothing if it leads out of the repository.
std::optional<std::string> canonical_folder(std::string_view path) {
  std::vector<std::string> parts;
  for (auto& part : split(path, '/')) {
    if (part == ".." && parts.empty()) return std::nullopt;
    if (part == "..") {
      parts.pop_back();
    } else if (part != ".") {
      parts.push_back(std::move(part));
    }
  }
  return "./" + join(parts, "/");
}

bool is_absolute_source(std::string_view source) {
  return source.starts_with('/') || source.starts_with('~') || source.starts_with("file:") ||
         source.substr(1).starts_with(":/");
}

// The shortest address is a registry's NAMESPACE/NAME/SYSTEM.
bool is_module_address(const std::string& source) {
  if (source.starts_with('.')) return false;
  const auto parts = split(source, '/');
  return parts.size() >= 3 || parts.front().find_first_of(".:") != std::string::npos;
}

std::string read_module_source(const Field& field, DiagnosticCollector& collector) {
  const std::string source(trim(field.text));
  if (source.empty()) return "";
  const auto refuse = [&](const char* complaint, const char* hint) {
    collector.error(field.position, fmt::format("{} {}", field.path, complaint), hint);
    return std::string();
  };
  const bool relative = source.starts_with("./") || source.starts_with("../");
  if (!relative && has_login(source)) {
    collector.hide(field.position, field.position.line);
    return refuse("holds a login, which would be copied into the status",
                  "Take it out, and use an SSH address or a Git credential helper where repool runs.");
  }
  if (source.find('\\') != std::string::npos) return refuse("has a backslash", folder_hint);
  if (relative) {
    const auto folder = canonical_folder(source);
    return folder ? *folder : refuse("leads out of the repository", folder_hint);
  }
  if (is_absolute_source(source)) return refuse("is an absolute path", folder_hint);
  return is_module_address(source) ? source : refuse("is neither ./FOLDER nor a module address", folder_hint);
}

// Whether there are any. `key` is that of the node, or of the list that it is in.
bool refuse_credentials(const YamlNode& key, const YamlNode& node, const std::string& path,
                        DiagnosticCollector& collector) {
  if (node.type == YamlNode::Type::Scalar && is_credential(key.text, node.text)) {
    collector.hide(key.position, key.position.line);
    collector.hide(node.position, std::max(node.position.line, node.last_line));
    collector.error(
        key.position, path + " holds a credential, which would be copied into the status",
        "Take it out, and revoke it if it was pushed. Give a backend its login in the environment "
        "where repool runs; a module gets the keys of the provider's Secret.");
    return true;
  }
  bool found = false;
  for (const auto* item : node.items) found |= refuse_credentials(key, *item, path, collector);
  for (const auto& entry : node.entries)
    found |= refuse_credentials(*entry.key, *entry.value, path + "." + shortened(entry.key->text), collector);
  return found;
}

std::string read_arguments(const Field& field, const YamlNode& source, DiagnosticCollector& collector) {
  if (!field || source.entries.empty() || refuse_credentials(source, source, field.path, collector))
    return "";
  return compact_json(read_free_form(source, field.path, collector));
}

// OpenTofu runs in a folder that is thrown away, and state that is kept there would go with it.
void check_local_backend(const Field& backend, const YamlNode& config, DiagnosticCollector& collector) {
  constexpr const char* hint =
      "Give config.workspace_dir as an absolute path to a folder that outlasts the run. Anywhere else, the "
      "state would be lost.";
  if (backend["config"].faulty()) return;
  if (config["workspace_dir"].type == YamlNode::Type::Null)
    collector.error(backend.key_position, backend.path + " is local, but has no config.workspace_dir", hint);
  for (const auto* key : {"path", "workspace_dir"}) {
    const auto& path = config[key];
    if (path.type != YamlNode::Type::Null && !path.text.starts_with('/'))
      collector.error(path.position, fmt::format("{}.config.{} is not an absolute path", backend.path, key),
                      hint);
  }
}

// False, with a diagnostic, if the provider runs no module.
bool takes_module(const Field& entry, const ProviderType& type, DiagnosticCollector& collector) {
  const bool native = type.driver == Driver::Native;
  if (!native && type.machines) return true;
  for (const auto& part : entry.children) {
    if (!part) continue;
    collector.add(
        part.key == "settings" ? Diagnostic::Warning : Diagnostic::Error, part.key_position,
        fmt::format("{} is for OpenTofu, which a provider of type {} does not use", part.path, type.name),
        native ? "Take it out: repool calls this provider's API itself, and needs no state for it."
               : "Take it out: this provider makes no machines.");
  }
  return false;
}

// Null if it is not known.
const ProviderType* type_of_entry(const Field& entry, const Providers* defined,
                                  DiagnosticCollector& collector) {
  if (defined == nullptr) return nullptr;
  const auto found = defined->entries.find(entry.key);
  if (found != defined->entries.end()) return found->second.type;
  defined->report_unknown(
      {.path = "the policy's providers", .position = entry.key_position, .text = entry.key}, collector);
  return nullptr;
}

}  // namespace

std::map<std::string, ModuleSettings> read_modules(const Field& field, const YamlNode& source,
                                                   const Providers* defined, DiagnosticCollector& collector) {
  std::map<std::string, ModuleSettings> modules;
  for (const auto& entry : field.children) {
    if (!entry) continue;
    const auto& written = source[entry.key];
    const auto& backend = entry["backend"];
    const auto& config = written["backend"]["config"];
    ModuleSettings settings{.source = read_module_source(entry["module"], collector),
                            .backend_type = backend["type"].text,
                            .backend_config = read_arguments(backend["config"], config, collector),
                            .settings = read_arguments(entry["settings"], written["settings"], collector)};
    const auto* type = type_of_entry(entry, defined, collector);
    if (type != nullptr && !takes_module(entry, *type, collector)) continue;
    if (settings.backend_type == "local") check_local_backend(backend, config, collector);
    modules[entry.key] = std::move(settings);
  }
  return modules;
}

}  // namespace repool::manifest
