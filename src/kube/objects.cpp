#include "kube/objects.hpp"

#include <nlohmann/json.hpp>

#include "kube/fields.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

const json& condition_of(const json& object, std::string_view type) {
  for (const auto& condition : array_at(object, {"status", "conditions"})) {
    if (text_at(condition, {"type"}) == type) return condition;
  }
  static const json unreported;
  return unreported;
}

Readiness readiness_from(const std::string& status) {
  if (status == "True") return Readiness::Ready;
  return status == "Unknown" ? Readiness::Unreachable : Readiness::NotReady;
}

// The phase Unknown counts as running: the pod may well be.
PodPhase phase_from(const std::string& phase) {
  if (phase == "Succeeded" || phase == "Failed") return PodPhase::Finished;
  return phase.empty() || phase == "Pending" ? PodPhase::Pending : PodPhase::Running;
}

std::optional<Owner> owner_from(const json& object) {
  for (const auto& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (flag_at(owner, {"controller"})) {
      return Owner{text_at(owner, {"kind"}), text_at(owner, {"name"}), text_at(owner, {"uid"})};
    }
  }
  return std::nullopt;
}

std::vector<std::string> claims_from(const json& pod) {
  std::vector<std::string> claims;
  for (const auto& volume : array_at(pod, {"spec", "volumes"})) {
    if (auto claim = text_at(volume, {"persistentVolumeClaim", "claimName"}); !claim.empty()) {
      claims.push_back(std::move(claim));
    } else if (value_at(volume, {"ephemeral"}).is_object()) {
      claims.push_back(text_at(pod, {"metadata", "name"}) + "-" + text_at(volume, {"name"}));
    }
  }
  return claims;
}

std::optional<LabelRequirement::Operator> operator_from(const std::string& name) {
  using Operator = LabelRequirement::Operator;
  if (name == "In") return Operator::In;
  if (name == "NotIn") return Operator::NotIn;
  if (name == "Exists") return Operator::Exists;
  if (name == "DoesNotExist") return Operator::DoesNotExist;
  return std::nullopt;
}

// The Eviction API takes a selector that it cannot read to match nothing, and so does this.
std::optional<std::vector<LabelRequirement>> selector_from(const json& selector) {
  if (!selector.is_object()) return std::nullopt;
  std::vector<LabelRequirement> requirements;
  for (const auto& [key, value] : text_map_at(selector, {"matchLabels"})) {
    requirements.push_back({.key = key, .values = {value}});
  }
  for (const auto& expression : array_at(selector, {"matchExpressions"})) {
    const auto op = operator_from(text_at(expression, {"operator"}));
    if (!op) return std::nullopt;
    requirements.push_back({text_at(expression, {"key"}), *op, texts_at(expression, {"values"})});
  }
  return requirements;
}

std::string max_unavailable_from(const json& deployment) {
  const auto& strategy = value_at(deployment, {"spec", "strategy"});
  if (text_at(strategy, {"type"}) == "Recreate") return "";
  const auto& limit = value_at(strategy, {"rollingUpdate", "maxUnavailable"});
  if (const auto count = number_at(limit, {})) return std::to_string(*count);
  return limit.is_string() ? text_at(limit, {}) : "25%";
}

}  // namespace

Taint taint_from(const json& object) {
  return {text_at(object, {"key"}), text_at(object, {"value"}), text_at(object, {"effect"})};
}

Node node_from(const json& object) {
  const auto& metadata = value_at(object, {"metadata"});
  const auto& ready = condition_of(object, "Ready");
  const auto created = parse_time(text_at(metadata, {"creationTimestamp"})).value_or(Time{});
  Node node{.name = text_at(metadata, {"name"}),
            .uid = text_at(metadata, {"uid"}),
            .resource_version = text_at(metadata, {"resourceVersion"}),
            .unschedulable = flag_at(object, {"spec", "unschedulable"}),
            .readiness = readiness_from(text_at(ready, {"status"})),
            .readiness_since = parse_time(text_at(ready, {"lastTransitionTime"})).value_or(created),
            .kubelet_version = text_at(object, {"status", "nodeInfo", "kubeletVersion"}),
            .boot_id = text_at(object, {"status", "nodeInfo", "bootID"})};
  node.metadata.labels = text_map_at(metadata, {"labels"});
  node.metadata.annotations = text_map_at(metadata, {"annotations"});
  for (const auto& taint : array_at(object, {"spec", "taints"}))
    node.metadata.taints.push_back(taint_from(taint));
  return node;
}

Pod pod_from(const json& object) {
  const auto& metadata = value_at(object, {"metadata"});
  const auto created = parse_time(text_at(metadata, {"creationTimestamp"})).value_or(Time{});
  return {.ns = text_at(metadata, {"namespace"}),
          .name = text_at(metadata, {"name"}),
          .uid = text_at(metadata, {"uid"}),
          .node = text_at(object, {"spec", "nodeName"}),
          .labels = text_map_at(metadata, {"labels"}),
          .owner = owner_from(object),
          .phase = phase_from(text_at(object, {"status", "phase"})),
          .ready = text_at(condition_of(object, "Ready"), {"status"}) == "True",
          .mirror = value_at(metadata, {"annotations"}).contains("kubernetes.io/config.mirror"),
          .unschedulable = text_at(condition_of(object, "PodScheduled"), {"status"}) == "False",
          .terminates_at = parse_time(text_at(metadata, {"deletionTimestamp"})),
          .claims = claims_from(object),
          .ready_changed =
              parse_time(text_at(condition_of(object, "Ready"), {"lastTransitionTime"})).value_or(created)};
}

Budget budget_from(const json& object) {
  const bool status_is_behind = number_at(object, {"status", "observedGeneration"}).value_or(0) <
                                number_at(object, {"metadata", "generation"}).value_or(0);
  const auto allowed = number_at(object, {"status", "disruptionsAllowed"}).value_or(0);
  return {.ns = text_at(object, {"metadata", "namespace"}),
          .name = text_at(object, {"metadata", "name"}),
          .resource_version = text_at(object, {"metadata", "resourceVersion"}),
          .selector = selector_from(value_at(object, {"spec", "selector"})),
          .disruptions_allowed = status_is_behind ? 0 : std::max(allowed, 0)};
}

Controller controller_from(const std::string& kind, const json& object) {
  return {.kind = kind,
          .ns = text_at(object, {"metadata", "namespace"}),
          .name = text_at(object, {"metadata", "name"}),
          .uid = text_at(object, {"metadata", "uid"}),
          .owner = owner_from(object),
          .replicas = number_at(object, {"spec", "replicas"}).value_or(1),
          .max_unavailable = kind == "Deployment" ? max_unavailable_from(object) : ""};
}

}  // namespace repool::kube
