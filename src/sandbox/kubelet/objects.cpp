#include "sandbox/kubelet/objects.hpp"

#include <nlohmann/json.hpp>

#include "support/system.hpp"

namespace repool::sandbox {

using kube::text_at;
using nlohmann::json;

const json& condition_of(const json& object, const std::string& type) {
  static const json none;
  for (const auto& condition : kube::array_at(object, {"status", "conditions"})) {
    if (text_at(condition, {"type"}) == type) return condition;
  }
  return none;
}

json make_condition(const json& object, const std::string& type, const std::string& status,
                    const std::string& reason) {
  const auto& before = condition_of(object, type);
  auto since = text_at(before, {"lastTransitionTime"});
  if (since.empty() || text_at(before, {"status"}) != status) since = format_time(system_now());
  // Empty texts are sent too, or the merge would keep another writer's.
  return {
      {"type", type}, {"status", status}, {"reason", reason}, {"message", ""}, {"lastTransitionTime", since}};
}

bool patch_status(kube::Client& client, const std::string& path, const json& object, const json& status,
                  const std::stop_token& stop) {
  const json patch{{"metadata", {{"resourceVersion", text_at(object, {"metadata", "resourceVersion"})}}},
                   {"status", status}};
  const kube::Call call{.method = "PATCH",
                        .path = path + "/status",
                        .body = patch.dump(),
                        .content_type = "application/strategic-merge-patch+json",
                        .retry = false,
                        .stop = stop};
  const auto response = client.send(call);
  if (response.status == 404 || response.status == 409) return false;
  if (!http::succeeded(response)) client.fail(call, response);
  return true;
}

}  // namespace repool::sandbox
