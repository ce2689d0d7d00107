#include "kube/objects/jobs.hpp"
#include "kube/objects/objects.hpp"
#include "kube/objects/partial_parse.hpp"
#include "kube/webhooks.hpp"
#include "model/policy.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

TEST_CASE("a Job survives evictions while it has a retry for each running pod, or a rule that ignores them") {
  const auto survives = [](const std::string& spec, const std::string& status = "") {
    return kube::survives_evictions(kube::parse_outlined(
        R"({"spec": {)" + spec + R"(}, "status": {)" + status + "}}", kube::job_outline()));
  };
  const auto with_rule = [](int limit, const std::string& action, const std::string& when) {
    return R"("backoffLimit": )" + std::to_string(limit) +
           R"(, "podFailurePolicy": {"rules": [{"action": ")" + action + R"(", )" + when + "}]}";
  };
  const std::string disrupted = R"("onPodConditions": [{"type": "DisruptionTarget"}])";
  CHECK(survives(""));
  CHECK_FALSE(survives(R"("backoffLimit": 0)"));
  CHECK(survives(R"("backoffLimit": 3)", R"("failed": 1, "active": 2)"));
  CHECK_FALSE(survives(R"("backoffLimit": 3)", R"("failed": 2, "active": 2)"));
  CHECK_FALSE(survives(R"("backoffLimit": 2147483647, "backoffLimitPerIndex": 0)"));
  CHECK(survives(with_rule(0, "Ignore", disrupted)));
  CHECK_FALSE(survives(with_rule(6, "FailJob", disrupted)));
  CHECK(survives(with_rule(6, "FailJob", R"("onExitCodes": {"operator": "In", "values": [42]})")));
  CHECK_FALSE(survives(with_rule(6, "FailJob", R"("onExitCodes": {"operator": "NotIn", "values": [42]})")));
  CHECK_FALSE(survives(with_rule(0, "Ignore", R"("onExitCodes": {"operator": "In", "values": [143]})")));
}

TEST_CASE("a pod is waited for if it ends by itself, and would be lost or asks not to be disrupted") {
  const auto is_awaited = [](const std::string& owner, const std::string& restarts, bool asks = false) {
    json pod{{"spec", {{"restartPolicy", restarts}}}};
    if (!owner.empty()) pod["metadata"]["ownerReferences"] = {{{"kind", owner}, {"controller", true}}};
    if (asks) pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "false";
    return repool::is_awaited(kube::pod_from(kube::parse_outlined(pod.dump(), kube::pod_outline())), {});
  };
  CHECK(is_awaited("Workflow", "Never"));
  CHECK(is_awaited("", "Never"));
  CHECK(is_awaited("Job", "OnFailure", true));
  CHECK_FALSE(is_awaited("Job", "OnFailure"));
  CHECK_FALSE(is_awaited("ReplicaSet", "Always", true));
  CHECK_FALSE(is_awaited("VirtualMachineInstance", "Never"));
}

TEST_CASE("a webhook's rules tell whether it sees new pods and evictions") {
  const auto with_resources = [](const Lines& resources, const std::string& operation = "CREATE") {
    const json rule{{"operations", {operation}}, {"apiGroups", {"*"}}, {"resources", resources}};
    const auto hook = kube::webhooks_from({{"webhooks", {{{"rules", {rule}}}}}}).at(0);
    CHECK(hook.fails_closed);
    return std::vector<int>{hook.sees_new_pods ? 1 : 0, hook.sees_evictions ? 1 : 0,
                            hook.is_for_evictions ? 1 : 0};
  };
  CHECK(with_resources({"pods"}) == std::vector{1, 0, 0});
  CHECK(with_resources({"pods"}, "DELETE") == std::vector{0, 0, 0});
  CHECK(with_resources({"pods/eviction"}) == std::vector{0, 1, 1});
  CHECK(with_resources({"*", "pods/eviction"}) == std::vector{1, 1, 0});
}

}  // namespace
}  // namespace repool::test
