#include "kube/addons/state.hpp"

#include <nlohmann/json.hpp>

#include "kube/addons/attempt.hpp"
#include "kube/client/api_status.hpp"
#include "kube/objects/fields.hpp"

namespace repool::kube {
namespace {

constexpr const char* addon_states_path = "/api/v1/namespaces/kube-system/configmaps/repool-addons";
constexpr const char* empty_addon_states =
    R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"repool-addons"}})";

// One that is damaged reads as new, so its add-on is applied again.
AddonState addon_state_from(const nlohmann::json& json) {
  AddonState state{.digest = text_at(json, {"digest"}), .unfinished = flag_at(json, {"unfinished"})};
  if (const auto& failure = value_at(json, {"failure"}); failure.is_object()) {
    state.failure = {text_at(failure, {"digest"}), text_at(failure, {"commit"}),
                     text_at(failure, {"message"}), flag_at(failure, {"changedCluster"})};
  }
  return state;
}

std::string addon_state_text(const AddonState& state) {
  nlohmann::json json{{"digest", state.digest}, {"unfinished", state.unfinished}};
  if (const auto& failure = state.failure) {
    json["failure"] = {{"digest", failure->digest},
                       {"commit", failure->commit},
                       {"message", failure->message},
                       {"changedCluster", failure->changed_cluster}};
  }
  return to_json_text(json);
}

}  // namespace

AddonStates read_addon_states(Client& client, const std::stop_token& stop) {
  AddonStates states;
  for (const auto& [name, text] : text_map_at(read_object(client, addon_states_path, stop), {"data"}))
    states[name] = addon_state_from(parse_or_null(text));
  return states;
}

void store_addon_state(Client& client, const std::string& name, const std::optional<AddonState>& state,
                       const std::stop_token& stop) {
  nlohmann::json patch;
  patch["data"][name] = state ? nlohmann::json(addon_state_text(*state)) : nlohmann::json();
  const Call call{.method = "PATCH",
                  .path = addon_states_path,
                  .body = to_json_text(patch),
                  .content_type = "application/merge-patch+json",
                  .stop = stop};
  auto response = client.send(call);
  if (response.status == 404) {
    client.expect(apply_call(addon_states_path, empty_addon_states, stop));
    response = client.send(call);
  }
  if (!http::succeeded(response)) client.fail(call, response);
}

std::string why_state_is_unwritable(Client& client, const std::stop_token& stop) {
  auto call = apply_call(addon_states_path, empty_addon_states, stop);
  call.path += "&dryRun=All";
  call.retry = false;
  const auto response = client.send(call);
  return http::succeeded(response) ? ""
                                   : "the API refuses changes in kube-system: " + status_of(response).message;
}

}  // namespace repool::kube
