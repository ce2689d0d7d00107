#include "kube/objects/jobs.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "kube/objects/fields.hpp"
#include "kube/objects/objects.hpp"

namespace repool::kube {
namespace {

using nlohmann::json;

// An evicted pod has the condition DisruptionTarget, and its containers end by SIGTERM or SIGKILL.
bool may_match_eviction(const json& rule) {
  const auto is_disruption = [](const json& pattern) {
    return text_at(pattern, {"type"}) == "DisruptionTarget" && text_at(pattern, {"status"}) != "False";
  };
  if (std::ranges::any_of(array_at(rule, {"onPodConditions"}), is_disruption)) return true;
  const auto& codes = array_at(rule, {"onExitCodes", "values"});
  const auto listed =
      std::ranges::count_if(codes, [](const json& code) { return code == 137 || code == 143; });
  // Only a rule that takes both surely spares the Job, and one that takes either may fail it.
  const auto matching = text_at(rule, {"onExitCodes", "operator"}) == "NotIn" ? 2 - listed : listed;
  return matching >= (text_at(rule, {"action"}) == "Ignore" ? 2 : 1);
}

}  // namespace

bool asks_not_to_be_disrupted(const json& pod) {
  const auto& annotations = value_at(pod, {"metadata", "annotations"});
  return text_at(annotations, {"karpenter.sh/do-not-disrupt"}) == "true" ||
         text_at(annotations, {"cluster-autoscaler.kubernetes.io/safe-to-evict"}) == "false";
}

bool ends_by_itself(const json& pod) {
  const auto restarts = text_at(pod, {"spec", "restartPolicy"});
  if (restarts != "Never" && restarts != "OnFailure") return false;
  // Some operators run servers or virtual machines in such pods, so it takes a second sign.
  constexpr std::array<std::string_view, 5> kinds{"EphemeralRunner", "Job", "SparkApplication", "TaskRun",
                                                  "Workflow"};
  const auto owner = owner_from(pod);
  return !owner || std::ranges::count(kinds, owner->kind) > 0 || asks_not_to_be_disrupted(pod) ||
         number_at(pod, {"spec", "activeDeadlineSeconds"});
}

const json& job_outline() {
  static const auto outline = json::parse(R"({
    "metadata": {"namespace": true, "name": true, "uid": true},
    "spec": {"backoffLimit": true, "backoffLimitPerIndex": true, "podFailurePolicy": true},
    "status": {"active": true, "failed": true}})");
  return outline;
}

bool survives_evictions(const json& job) {
  const auto& rules = array_at(job, {"spec", "podFailurePolicy", "rules"});
  const auto rule = std::ranges::find_if(rules, may_match_eviction);
  if (rule != rules.end() && text_at(*rule, {"action"}) != "Count")
    return text_at(*rule, {"action"}) == "Ignore";
  const auto failed = number_at(job, {"status", "failed"}).value_or(0);
  // Its status does not say which index has failed, so each may have.
  if (const auto limit = number_at(job, {"spec", "backoffLimitPerIndex"}); limit && failed >= *limit)
    return false;
  return number_at(job, {"spec", "backoffLimit"}).value_or(6) - failed >=
         std::max(number_at(job, {"status", "active"}).value_or(0), 1);
}

}  // namespace repool::kube
