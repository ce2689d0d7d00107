#include "kube/objects/host_paths.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "kube/objects/fields.hpp"

namespace repool::kube {
namespace {

// Of an expression, only the folders before its first variable are known.
std::string sub_path_from(const nlohmann::json& mount) {
  auto expression = text_at(mount, {"subPathExpr"});
  if (const auto variable = expression.find("$("); variable != std::string::npos)
    expression.resize(expression.rfind('/', variable) + 1);
  return text_at(mount, {"subPath"}) + expression;
}

HostPath host_path_from(const nlohmann::json& source, const nlohmann::json& mount, int container) {
  const auto type = text_at(source, {"type"});
  return {.path = normal_path(text_at(source, {"path"}) + "/" + sub_path_from(mount)),
          .writable = !flag_at(mount, {"readOnly"}) && type != "Socket" && type != "CharDevice",
          .block_device = type == "BlockDevice",
          .container = container};
}

}  // namespace

std::vector<HostPath> host_paths_from(const nlohmann::json& spec) {
  std::set<HostPath> paths;
  for (const auto& volume : array_at(spec, {"volumes"})) {
    const auto& source = value_at(volume, {"hostPath"});
    if (!source.is_object()) continue;
    const auto name = text_at(volume, {"name"});
    bool mounted = false;
    int number = 0;
    for (const char* containers : {"containers", "initContainers"}) {
      for (const auto& container : array_at(spec, {containers})) {
        for (const auto& mount : array_at(container, {"volumeMounts"})) {
          if (text_at(mount, {"name"}) != name) continue;
          paths.insert(host_path_from(source, mount, number));
          mounted = true;
        }
        ++number;
      }
    }
    // Nothing says that it is only read, and an injected container or an earlier revision may write to it.
    if (!mounted) paths.insert(host_path_from(source, nlohmann::json::object(), 0));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace repool::kube
