#include "kube/client/discovery.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kube/objects/fields.hpp"

namespace repool::kube {
namespace {

std::string api_version_path(const std::string& api_version) {
  const auto slash = api_version.find('/');
  if (slash == std::string::npos) return "/api/" + path_segment(api_version);
  return fmt::format("/apis/{}/{}", path_segment(api_version.substr(0, slash)),
                     path_segment(api_version.substr(slash + 1)));
}

}  // namespace

std::string ServedKind::collection_path(const std::string& ns) const {
  return fmt::format("{}{}/{}", api_path, namespaced ? "/namespaces/" + path_segment(ns) : "",
                     path_segment(resource));
}

std::optional<std::vector<ServedKind>> discover_kinds(Client& client, const std::string& api_version,
                                                      const std::stop_token& stop) {
  const Call call{.path = api_version_path(api_version), .stop = stop};
  const auto response = client.send(call);
  if (response.status == 404) return std::nullopt;
  const auto served = client.body_of(call, response);
  std::vector<ServedKind> kinds;
  for (const auto& entry : array_at(served, {"resources"})) {
    const auto resource = text_at(entry, {"name"});
    if (resource.find('/') == std::string::npos)
      kinds.push_back({text_at(entry, {"kind"}), resource, flag_at(entry, {"namespaced"}), call.path});
  }
  return kinds;
}

}  // namespace repool::kube
