#include "kube/gates/state_store.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/client/api_status.hpp"
#include "kube/gates/state_json.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

constexpr const char* gate_states_path = "/api/v1/namespaces/kube-system/configmaps";
constexpr const char* gate_label = "repool.dev/gate";
// Random for each write. It tells a write that took effect, though its reply was lost, from a rival's.
constexpr const char* write_annotation = "repool.dev/write";

std::string config_map_name(const std::string& gate) { return "repool-gate-" + gate; }

std::string config_map_path(const std::string& gate) {
  return fmt::format("{}/{}", gate_states_path, path_segment(config_map_name(gate)));
}

bool says_no_gate_state(const http::Response& response, const std::string& gate) {
  return response.status == 404 && says_not_found(status_of(response), "configmaps", config_map_name(gate));
}

GateState decode_config_map(const nlohmann::json& object) {
  const auto format = parse_count(text_at(object, {"data", "format"})).value_or(0);
  if (format == 0) throw Error("it states no format");
  if (format > gate_state_format) {
    throw Error(
        fmt::format("a newer repool wrote it, in format {}, and should be the one to end it", format));
  }
  auto gate_state = gate_state_from(text_at(object, {"data", "passage"}));
  if (text_at(object, {"metadata", "name"}) != config_map_name(gate_state.gate) ||
      text_at(object, {"metadata", "labels", gate_label}) != gate_state.gate) {
    throw Error(fmt::format("its name or its label {} is not that of its gate", gate_label));
  }
  gate_state.resource_version = text_at(object, {"metadata", "resourceVersion"});
  if (gate_state.resource_version.empty()) throw Error("it has no resource version");
  return gate_state;
}

GateState gate_state_in(const nlohmann::json& object) {
  try {
    return decode_config_map(object);
  } catch (const Error& error) {
    const auto name = text_at(object, {"metadata", "name"});
    throw Error(printable(fmt::format(
        "cannot read the ConfigMap kube-system/{}, which keeps a pod's way through a gate: {}. To give "
        "it up, undo the gate's start by hand and run: kubectl -n kube-system delete configmap {}",
        name, error.what(), shell_word(name))));
  }
}

std::optional<nlohmann::json> fetch_config_map(Client& client, const std::string& gate,
                                               const std::stop_token& stop) {
  const Call call{.path = config_map_path(gate), .stop = stop};
  const auto response = client.send(call);
  if (says_no_gate_state(response, gate)) return std::nullopt;
  return std::make_optional(client.body_of(call, response));
}

}  // namespace

std::vector<GateState> list_gate_states(Client& client, const std::stop_token& stop) {
  std::vector<GateState> gate_states;
  client.list(with_query(gate_states_path, "labelSelector", gate_label),
              [&](const nlohmann::json& object) { gate_states.push_back(gate_state_in(object)); },
              {.on_restart = [&] { gate_states.clear(); }, .stop = stop});
  std::ranges::sort(gate_states, {}, &GateState::gate);
  return gate_states;
}

std::optional<GateState> store_gate_state(Client& client, const GateState& gate_state,
                                          const std::stop_token& stop) {
  const bool is_new = gate_state.resource_version.empty();
  const auto write = random_hex(8);
  nlohmann::json object{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
  object["metadata"]["name"] = config_map_name(gate_state.gate);
  if (!is_new) object["metadata"]["resourceVersion"] = gate_state.resource_version;
  object["metadata"]["labels"][gate_label] = gate_state.gate;
  object["metadata"]["annotations"][write_annotation] = write;
  object["data"]["format"] = std::to_string(gate_state_format);
  object["data"]["passage"] = gate_state_text(gate_state);
  const Call call{.method = is_new ? "POST" : "PUT",
                  .path = is_new ? gate_states_path : config_map_path(gate_state.gate),
                  .body = to_json_text(object),
                  .stop = stop};
  const auto response = client.send(call);
  if (says_no_gate_state(response, gate_state.gate)) return std::nullopt;
  if (response.status != 409) return gate_state_in(client.body_of(call, response));

  const auto stored = fetch_config_map(client, gate_state.gate, stop);
  if (!stored) return std::nullopt;
  // Read even if it is a rival's: one that has lost its label is in no list, and would block the gate unseen.
  auto found = gate_state_in(*stored);
  if (text_at(*stored, {"metadata", "annotations", write_annotation}) != write) return std::nullopt;
  return found;
}

bool remove_gate_state(Client& client, const GateState& gate_state, const std::stop_token& stop) {
  if (gate_state.resource_version.empty()) {
    throw Error(fmt::format("cannot delete the stored state of gate {}: it was not read from the cluster",
                            printable(gate_state.gate)));
  }
  nlohmann::json options{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
  options["preconditions"]["resourceVersion"] = gate_state.resource_version;
  const Call call{.method = "DELETE",
                  .path = config_map_path(gate_state.gate),
                  .body = to_json_text(options),
                  .stop = stop};
  const auto response = client.send(call);
  if (says_no_gate_state(response, gate_state.gate)) return true;
  if (response.status == 409) return false;
  // The answer is the object itself if a finalizer keeps it.
  return array_at(client.body_of(call, response), {"metadata", "finalizers"}).empty();
}

}  // namespace repool::kube
