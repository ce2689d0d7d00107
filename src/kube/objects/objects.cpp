#include "kube/objects/objects.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/objects/fields.hpp"
#include "kube/objects/host_paths.hpp"
#include "kube/objects/jobs.hpp"
#include "kube/objects/pod_requirements.hpp"
#include "kube/objects/surge.hpp"
#include "model/text.hpp"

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

std::vector<std::string> ephemeral_claims_from(const json& pod) {
  std::vector<std::string> claims;
  for (const auto& volume : array_at(pod, {"spec", "volumes"})) {
    if (value_at(volume, {"ephemeral"}).is_object())
      claims.push_back(text_at(pod, {"metadata", "name"}) + "-" + text_at(volume, {"name"}));
  }
  return claims;
}

std::vector<std::string> claims_from(const json& pod) {
  std::vector<std::string> claims;
  for (const auto& volume : array_at(pod, {"spec", "volumes"})) {
    if (auto claim = text_at(volume, {"persistentVolumeClaim", "claimName"}); !claim.empty())
      claims.push_back(std::move(claim));
  }
  std::ranges::move(ephemeral_claims_from(pod), std::back_inserter(claims));
  return claims;
}

std::vector<std::string> empty_dirs_from(const json& pod) {
  std::vector<std::string> names;
  for (const auto& volume : array_at(pod, {"spec", "volumes"})) {
    const auto& folder = value_at(volume, {"emptyDir"});
    if (folder.is_object() && text_at(folder, {"medium"}).empty()) names.push_back(text_at(volume, {"name"}));
  }
  return names;
}

// The kubelet's reasons change with each try, and these words do not.
std::string container_fault(const json& status) {
  if (flag_at(status, {"ready"})) return "";
  const auto reason = text_at(status, {"state", "waiting", "reason"});
  if (reason.find("Image") != std::string::npos) return "cannot pull its image";
  if (reason == "CrashLoopBackOff" || number_at(status, {"restartCount"}).value_or(0) > 1)
    return "keeps crashing";
  return reason.ends_with("Error") ? "cannot start a container: " + printable(reason) : "";
}

std::string fault_from(const json& pod) {
  if (const auto& scheduled = condition_of(pod, "PodScheduled"); text_at(scheduled, {"status"}) == "False") {
    const auto message = text_at(scheduled, {"message"});
    if (!message.empty()) return "fits on no node: " + printable(message.substr(0, message.find(". ")));
  }
  for (const char* containers : {"initContainerStatuses", "containerStatuses"}) {
    for (const auto& status : array_at(pod, {"status", containers})) {
      if (auto fault = container_fault(status); !fault.empty()) return fault;
    }
  }
  return "";
}

// Only Kubernetes' own, since others add conditions that are good when true.
std::vector<std::string> pressures_from(const json& node) {
  std::vector<std::string> pressures;
  for (const char* type : {"DiskPressure", "MemoryPressure", "NetworkUnavailable", "PIDPressure"}) {
    if (text_at(condition_of(node, type), {"status"}) == "True") pressures.emplace_back(type);
  }
  return pressures;
}

std::string count_or_share_from(const json& value) {
  const auto count = number_at(value, {});
  return count ? std::to_string(*count) : text_at(value, {});
}

std::string refusal_from(const json& controller) {
  const auto& failure = condition_of(controller, "ReplicaFailure");
  return text_at(failure, {"status"}) == "True" ? cause_of_refusal(text_at(failure, {"message"})) : "";
}

// An old ReplicaSet keeps the template of a revision that nobody runs any more.
bool has_lasting_template(std::string_view kind) {
  return kind == "Deployment" || kind == "StatefulSet" || kind == "Job" || kind == "CronJob";
}

std::string rolling_update_from(const json& deployment, const char* setting) {
  const auto& strategy = value_at(deployment, {"spec", "strategy"});
  if (text_at(strategy, {"type"}) == "Recreate") return "";
  const auto limit = count_or_share_from(value_at(strategy, {"rollingUpdate", setting}));
  return limit.empty() ? "25%" : limit;
}

}  // namespace

std::optional<Owner> owner_from(const json& object) {
  for (const auto& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (flag_at(owner, {"controller"})) {
      return Owner{text_at(owner, {"kind"}), text_at(owner, {"name"}), text_at(owner, {"uid"})};
    }
  }
  return std::nullopt;
}

std::string cause_of_refusal(const std::string& message) {
  constexpr std::string_view lead = "is forbidden: ";
  const auto cause = message.find(lead);
  return printable(cause == std::string::npos ? message : message.substr(cause + lead.size()));
}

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
            .boot_id = text_at(object, {"status", "nodeInfo", "bootID"}),
            .pressures = pressures_from(object),
            .finalizers = texts_at(metadata, {"finalizers"}),
            .created = created};
  if (const auto& room = value_at(object, {"status", "allocatable"}); room.is_object() && !room.empty())
    node.allocatable = resources_from(room);
  node.metadata.labels = text_map_at(metadata, {"labels"});
  node.metadata.annotations = text_map_at(metadata, {"annotations"});
  for (const auto& taint : array_at(object, {"spec", "taints"}))
    node.metadata.taints.push_back(taint_from(taint));
  return node;
}

const json& pod_outline() {
  static const auto outline = json::parse(R"({
    "metadata": {"namespace": true, "name": true, "uid": true, "labels": true, "ownerReferences": true,
                 "creationTimestamp": true, "deletionTimestamp": true, "resourceVersion": true,
                 "finalizers": true,
                 "annotations": {"kubernetes.io/config.mirror": true, "karpenter.sh/do-not-disrupt": true,
                                 "cluster-autoscaler.kubernetes.io/safe-to-evict": true, "repool.dev/surge": true},
                 "managedFields": {"manager": true, "fieldsV1": {"f:spec": {"f:nodeName": true}}}},
    "spec": {"nodeName": true, "nodeSelector": true, "affinity": true, "tolerations": true,
             "topologySpreadConstraints": true, "restartPolicy": true, "activeDeadlineSeconds": true,
             "terminationGracePeriodSeconds": true, "resources": true, "overhead": true,
             "containers": {"ports": true, "resources": {"requests": true}, "volumeMounts": true},
             "initContainers": {"ports": true, "resources": {"requests": true}, "restartPolicy": true,
                                "volumeMounts": true},
             "volumes": {"name": true, "persistentVolumeClaim": true, "ephemeral": {}, "emptyDir": true,
                         "hostPath": true}},
    "status": {"phase": true, "podIP": true, "startTime": true,
               "containerStatuses": {"ready": true, "restartCount": true, "state": {"waiting": {"reason": true}}},
               "initContainerStatuses": {"ready": true, "restartCount": true,
                                         "state": {"waiting": {"reason": true}}},
               "conditions": {"type": true, "status": true, "lastTransitionTime": true, "message": true}}})");
  return outline;
}

Pod pod_from(const json& object) {
  const auto& metadata = value_at(object, {"metadata"});
  const auto created = parse_time(text_at(metadata, {"creationTimestamp"})).value_or(Time{});
  const bool ready = text_at(condition_of(object, "Ready"), {"status"}) == "True";
  const auto ready_changed =
      parse_time(text_at(condition_of(object, "Ready"), {"lastTransitionTime"})).value_or(created);
  const auto started = parse_time(text_at(object, {"status", "startTime"})).value_or(created);
  const auto owner = owner_from(object);
  Pod pod{.ns = text_at(metadata, {"namespace"}),
          .name = text_at(metadata, {"name"}),
          .uid = text_at(metadata, {"uid"}),
          .node = text_at(object, {"spec", "nodeName"}),
          .labels = text_map_at(metadata, {"labels"}),
          .owner = owner,
          .phase = phase_from(text_at(object, {"status", "phase"})),
          .ready = ready,
          .mirror = value_at(metadata, {"annotations"}).contains("kubernetes.io/config.mirror"),
          .unschedulable = text_at(condition_of(object, "PodScheduled"), {"status"}) == "False",
          .terminates_at = parse_time(text_at(metadata, {"deletionTimestamp"})),
          .claims = claims_from(object),
          .ready_changed = ready_changed,
          .grace_period = 1s * number_at(object, {"spec", "terminationGracePeriodSeconds"}).value_or(30),
          .empty_dirs = empty_dirs_from(object),
          .address = text_at(object, {"status", "podIP"}),
          .needs = needs_from(object),
          .unready_version = ready ? "" : text_at(metadata, {"resourceVersion"}),
          .ephemeral_claims = ephemeral_claims_from(object),
          .host_paths = host_paths_from(value_at(object, {"spec"})),
          // The kubelet takes the two times one after the other, and both are cut to seconds.
          .never_ready = !ready && started != Time{} && ready_changed <= started + 1s,
          .fault = ready ? "" : fault_from(object),
          .ends_by_itself = ends_by_itself(object),
          .is_retried = owner && owner->kind == "Job",
          .do_not_disrupt = asks_not_to_be_disrupted(object),
          .finalizers = texts_at(metadata, {"finalizers"}),
          .created = created};
  read_surge(object, pod);
  return pod;
}

Budget budget_from(const json& object) {
  const bool status_is_behind = number_at(object, {"status", "observedGeneration"}).value_or(0) <
                                number_at(object, {"metadata", "generation"}).value_or(0);
  const auto allowed = number_at(object, {"status", "disruptionsAllowed"}).value_or(0);
  std::map<std::string, Time> granted;
  for (const auto& [pod, stamp] : text_map_at(object, {"status", "disruptedPods"})) {
    if (const auto moment = parse_time(stamp)) granted[pod] = *moment;
  }
  return {.ns = text_at(object, {"metadata", "namespace"}),
          .name = text_at(object, {"metadata", "name"}),
          .resource_version = text_at(object, {"metadata", "resourceVersion"}),
          .selector = selector_from(value_at(object, {"spec", "selector"})),
          .disruptions_allowed = status_is_behind ? 0 : std::max(allowed, 0),
          .min_available = count_or_share_from(value_at(object, {"spec", "minAvailable"})),
          .max_unavailable = count_or_share_from(value_at(object, {"spec", "maxUnavailable"})),
          .expected_pods = number_at(object, {"status", "expectedPods"}).value_or(0),
          .owner = owner_from(object),
          .granted_evictions = std::move(granted)};
}

const json& controller_outline(std::string_view kind) {
  static const auto plain = json::parse(R"({
    "metadata": {"namespace": true, "name": true, "uid": true, "ownerReferences": true},
    "spec": {"replicas": true, "strategy": true, "podManagementPolicy": true, "minReadySeconds": true,
             "ordinals": true},
    "status": {"conditions": {"type": true, "status": true, "message": true}}})");
  static const auto with_template = [] {
    auto outline = plain;
    outline["spec"]["template"] = json::parse(R"({
      "metadata": {"labels": true},
      "spec": {"nodeName": true, "nodeSelector": true, "affinity": {"nodeAffinity": true},
               "containers": {"volumeMounts": true}, "initContainers": {"volumeMounts": true},
               "volumes": {"name": true, "hostPath": true}}})");
    outline["spec"]["jobTemplate"]["spec"]["template"] = outline["spec"]["template"];
    return outline;
  }();
  return has_lasting_template(kind) ? with_template : plain;
}

Controller controller_from(const std::string& kind, const json& object) {
  Controller controller{
      .kind = kind,
      .ns = text_at(object, {"metadata", "namespace"}),
      .name = text_at(object, {"metadata", "name"}),
      .uid = text_at(object, {"metadata", "uid"}),
      .owner = owner_from(object),
      .replicas = number_at(object, {"spec", "replicas"}).value_or(1),
      .max_unavailable = kind == "Deployment" ? rolling_update_from(object, "maxUnavailable") : "",
      .refusal = refusal_from(object),
      .ordered = kind == "StatefulSet" && text_at(object, {"spec", "podManagementPolicy"}) != "Parallel",
      .min_ready = 1s * number_at(object, {"spec", "minReadySeconds"}).value_or(0),
      .first_ordinal = number_at(object, {"spec", "ordinals", "start"}).value_or(0),
      .max_surge = kind == "Deployment" ? rolling_update_from(object, "maxSurge") : ""};
  const auto& pod =
      value_at(kind == "CronJob" ? value_at(object, {"spec", "jobTemplate"}) : object, {"spec", "template"});
  if (!has_lasting_template(kind)) return controller;
  controller.pod_labels = text_map_at(pod, {"metadata", "labels"});
  controller.host_paths = host_paths_from(value_at(pod, {"spec"}));
  if (controller.host_paths.empty()) return controller;
  auto needs = needs_from(pod);
  controller.node_selector = std::move(needs.node_selector);
  controller.node_affinity = std::move(needs.node_affinity);
  if (const auto node = text_at(pod, {"spec", "nodeName"}); !node.empty())
    controller.node_affinity = {{.fields = {{.key = "metadata.name", .values = {node}}}}};
  return controller;
}

}  // namespace repool::kube
