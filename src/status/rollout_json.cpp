#include "status/rollout_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "model/error.hpp"

namespace repool::report {
namespace {

// In the order of CanaryStage.
constexpr std::array<std::string_view, 6> canary_stages{"Draining", "Soaking",   "AwaitingApproval",
                                                        "Passed",   "Returning", "Halted"};

Json canary_json(const CanaryRecord& canary) {
  Json json{{"stage", stage_name(canary.stage)}, {"nodes", Json::array()}};
  for (const auto& node : canary.nodes)
    json["nodes"].push_back({{"name", node.name}, {"counts", node.counts}, {"drained", node.drained}});
  if (canary.since) json["since"] = format_time(*canary.since);
  if (canary.failing_since) json["failingSince"] = format_time(*canary.failing_since);
  if (!canary.cause.empty()) json["cause"] = canary.cause;
  if (!canary.approved_by.empty()) json["approvedBy"] = canary.approved_by;
  return json;
}

std::optional<Time> canary_time(const Json& json, const char* field) {
  if (!json.contains(field)) return std::nullopt;
  const auto time = parse_time(json.at(field).get<std::string>());
  if (!time) throw Error(std::string("the canary has no valid ") + field);
  return time;
}

CanaryRecord read_canary(const Json& json) {
  const auto* stage = std::ranges::find(canary_stages, json.at("stage").get<std::string>());
  if (stage == canary_stages.end()) throw Error("the canary has no valid stage");
  CanaryRecord canary{.stage = static_cast<CanaryStage>(stage - canary_stages.begin()),
                      .since = canary_time(json, "since"),
                      .failing_since = canary_time(json, "failingSince"),
                      .cause = json.value("cause", ""),
                      .approved_by = json.value("approvedBy", "")};
  if (canary.stage > CanaryStage::Soaking && !canary.since) throw Error("the canary has no since");
  for (const auto& node : json.at("nodes")) {
    canary.nodes.push_back(
        {node.at("name").get<std::string>(), node.at("counts").get<bool>(), node.at("drained").get<bool>()});
  }
  return canary;
}

}  // namespace

std::string stage_name(CanaryStage stage) {
  return std::string(canary_stages.at(static_cast<std::size_t>(stage)));
}

Json rollout_json(const RolloutRecord& rollout) {
  Json json{{"target", rollout.target}, {"commit", rollout.commit}, {"finished", rollout.finished}};
  if (!rollout.base.empty()) json["base"] = rollout.base;
  if (!rollout.abandoned.empty()) json["abandoned"] = rollout.abandoned;
  if (rollout.is_revert) json["isRevert"] = true;
  if (!rollout.new_nodes.empty()) json["newNodes"] = rollout.new_nodes;
  if (!rollout.nodes_to_fix.empty()) json["nodesToFix"] = rollout.nodes_to_fix;
  if (rollout.canary) json["canary"] = canary_json(*rollout.canary);
  return json;
}

RolloutRecord read_rollout(const Json& json) {
  RolloutRecord rollout{.target = json.at("target").get<std::string>(),
                        .commit = json.at("commit").get<std::string>(),
                        .base = json.value("base", ""),
                        .abandoned = json.value("abandoned", ""),
                        .is_revert = json.value("isRevert", false),
                        .finished = json.at("finished").get<bool>(),
                        .new_nodes = json.value("newNodes", std::set<std::string>()),
                        .nodes_to_fix = json.value("nodesToFix", std::set<std::string>())};
  if (json.contains("canary")) rollout.canary = read_canary(json.at("canary"));
  return rollout;
}

}  // namespace repool::report
