#include "kube/objects/objects.hpp"

#include "kube/objects/partial_parse.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// As a view reads them, so that each test also shows that the outline has the fields which it is about.
Pod outlined_pod(const json& object) {
  auto pod = kube::pod_from(kube::parse_outlined(object.dump(), kube::pod_outline()));
  CHECK((pod == kube::pod_from(object)));
  return pod;
}

Controller outlined_controller(const std::string& kind, const json& object) {
  auto controller =
      kube::controller_from(kind, kube::parse_outlined(object.dump(), kube::controller_outline(kind)));
  CHECK((controller == kube::controller_from(kind, object)));
  return controller;
}

TEST_CASE("an outline keeps the fields that it names, in each item of an array") {
  const auto outline = json::parse(R"({"a": true, "b": {"c": true}, "d": {}})");
  CHECK(kube::parse_outlined(R"({"a": {"x": [1]}, "b": [{"c": 1, "x": 2}, 3], "d": {"x": 1}, "x": 1})",
                             outline) == json::parse(R"({"a": {"x": [1]}, "b": [{"c": 1}, 3], "d": {}})"));
}

TEST_CASE("odd JSON reads the same with an outline, and what is not JSON reads as null") {
  for (const std::string& text :
       Lines{R"([-1, 1.5, 18446744073709551615, true, null, "\u00e9\u0000\n", {"a": 1, "a": 2}])",
             "[123456789012345678901234567890]", "\xEF\xBB\xBF[1]"}) {
    CHECK(kube::parse_outlined(text, true) == json::parse(text));
  }
  for (const char* text : {"", "{", R"({"skipped": [1,]})", "{} {}", "{\"skipped\": \"\xFF\"}"})
    CHECK(kube::parse_outlined(text, json::object()).is_null());
}

TEST_CASE("a Node is read with its metadata and its Ready condition") {
  auto object = api_object("n", "7", R"({
    "metadata": {"creationTimestamp": "2025-01-01T00:00:00Z", "labels": {"a": ""}, "annotations": {"b": "c"}},
    "spec": {"unschedulable": true, "taints": [{"key": "k", "effect": "NoExecute"}]},
    "status": {"nodeInfo": {"kubeletVersion": "v1.34.3"}, "conditions": [
      {"type": "DiskPressure", "status": "False", "lastTransitionTime": "2025-02-01T00:00:00Z"},
      {"type": "Ready", "status": "True", "lastTransitionTime": "2025-03-01T00:00:00Z"}]}})");
  const NodeMetadata metadata{{{"a", ""}}, {{"b", "c"}}, {{"k", "", "NoExecute"}}};
  Node expected{"n",      "uid-n", "7", metadata, true, Readiness::Ready, *parse_time("2025-03-01T00:00:00Z"),
                "v1.34.3"};
  expected.created = *parse_time("2025-01-01T00:00:00Z");
  CHECK((kube::node_from(object) == expected));

  object["status"]["conditions"][1]["status"] = "Unknown";
  CHECK(kube::node_from(object).readiness == Readiness::Unreachable);
  object["status"]["conditions"] = nullptr;
  CHECK(kube::node_from(object).readiness == Readiness::NotReady);
  CHECK(format_time(kube::node_from(object).readiness_since) == "2025-01-01T00:00:00Z");
}

TEST_CASE("S18: host paths are read as the containers mount them, of a pod and of a template") {
  const auto spec = json::parse(R"({
    "nodeName": "n",
    "volumes": [{"name": "root", "hostPath": {"path": "/"}}, {"name": "unused", "hostPath": {"path": "/srv/unused"}},
                {"name": "odd", "hostPath": {"path": "/var/log/.././/lib/db/"}},
                {"name": "socket", "hostPath": {"path": "/srv/socket", "type": "Socket"}},
                {"name": "disk", "hostPath": {"path": "/dev/group/one", "type": "BlockDevice"}},
                {"name": "scratch", "ephemeral": {}}],
    "initContainers": [{"volumeMounts": [{"name": "root", "subPathExpr": "data/by-pod/pod-$(POD)/x"}]}],
    "containers": [{"volumeMounts": [{"name": "root", "readOnly": true}, {"name": "root", "subPath": "srv/db"},
                                     {"name": "odd"}, {"name": "socket"}, {"name": "disk"}, {"name": "scratch"}]}]})");
  const std::vector<HostPath> expected{
      {"/", false},   {"/data/by-pod", true, false, 1}, {"/dev/group/one", true, true},
      {"/srv/db"},    {"/srv/socket", false},           {"/srv/unused"},
      {"/var/lib/db"}};
  auto object = api_object("p", "7");
  object["spec"] = spec;
  CHECK((outlined_pod(object).host_paths == expected));
  CHECK(outlined_pod(object).ephemeral_claims == Lines{"p-scratch"});

  object["spec"] = {{"template", {{"spec", spec}}}};
  const auto controller = outlined_controller("Deployment", object);
  CHECK((controller.host_paths == expected));
  CHECK(is_pinned_to(controller.node_affinity, {.name = "n"}));
  CHECK(outlined_controller("ReplicaSet", object).host_paths.empty());
}

TEST_CASE("a pod is read with its controller, its state and its claims") {
  auto object = api_object("p", "7", R"({
    "metadata": {"namespace": "ns", "labels": {"app": "db"}, "annotations": {"kubernetes.io/config.mirror": ""},
      "deletionTimestamp": "2025-01-01T00:00:30Z",
      "ownerReferences": [{"kind": "ConfigMap", "name": "x", "uid": "1"},
                          {"kind": "StatefulSet", "name": "db", "uid": "2", "controller": true}]},
    "spec": {"nodeName": "n", "volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "scratch", "ephemeral": {}},
                                          {"name": "data", "persistentVolumeClaim": {"claimName": "data-db"}}]},
    "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})");
  CHECK((outlined_pod(object) == Pod{.ns = "ns",
                                     .name = "p",
                                     .uid = "uid-p",
                                     .node = "n",
                                     .labels = {{"app", "db"}},
                                     .owner = Owner{"StatefulSet", "db", "2"},
                                     .phase = PodPhase::Running,
                                     .ready = true,
                                     .mirror = true,
                                     .terminates_at = parse_time("2025-01-01T00:00:30Z"),
                                     .claims = {"data-db", "p-scratch"},
                                     .empty_dirs = {"tmp"},
                                     .ephemeral_claims = {"p-scratch"}}));
  object["status"]["conditions"][0] = {{"type", "PodScheduled"}, {"status", "False"}};
  CHECK(outlined_pod(object).unschedulable);
  CHECK_FALSE(outlined_pod(object).ready);
  const std::map<std::string, PodPhase> phases{{"Pending", PodPhase::Pending},
                                               {"Unknown", PodPhase::Running},
                                               {"Succeeded", PodPhase::Finished},
                                               {"Failed", PodPhase::Finished}};
  for (const auto& [name, phase] : phases) {
    object["status"]["phase"] = name;
    CHECK(outlined_pod(object).phase == phase);
  }
}

TEST_CASE("a Node is read with its room and its pressures") {
  const auto node = kube::node_from(json::parse(R"({"status": {
    "allocatable": {"cpu": "1900m", "memory": "3Gi", "pods": "110", "hugepages-2Mi": "0", "nvidia.com/gpu": "2"},
    "conditions": [{"type": "MemoryPressure", "status": "Unknown"}, {"type": "DiskPressure", "status": "True"},
                   {"type": "EtcdIsVoter", "status": "True"}]}})"));
  CHECK((node.allocatable == Resources{1900, 3LL << 30, 110, {{"nvidia.com/gpu", 2}}}));
  CHECK(node.pressures == std::vector<std::string>{"DiskPressure"});
}

TEST_CASE("a pod is read with its grace period, its address and the emptyDirs that are on disk") {
  const auto pod = outlined_pod(json::parse(R"({"status": {"podIP": "10.0.0.7"}, "spec": {
    "terminationGracePeriodSeconds": 0,
    "volumes": [{"name": "ram", "emptyDir": {"medium": "Memory"}}, {"name": "disk", "emptyDir": {"medium": ""}}]}})"));
  CHECK(pod.grace_period == 0s);
  CHECK(pod.address == "10.0.0.7");
  CHECK(pod.empty_dirs == std::vector<std::string>{"disk"});
}

TEST_CASE("a budget is read with the evictions that it has granted") {
  const auto budget = kube::budget_from(
      json::parse(R"({"status": {"disruptedPods": {"db-0": "2030-01-01T00:00:00Z", "db-1": "soon"}}})"));
  CHECK((budget == Budget{.granted_evictions = {{"db-0", *parse_time("2030-01-01T00:00:00Z")}}}));
}

TEST_CASE("a budget is read with its limits and its owner") {
  const auto budget = kube::budget_from(json::parse(R"({
    "metadata": {"ownerReferences": [{"kind": "Cluster", "name": "db", "uid": "2", "controller": true}]},
    "spec": {"maxUnavailable": 0}, "status": {"expectedPods": 3}})"));
  CHECK((budget == Budget{.max_unavailable = "0", .expected_pods = 3, .owner = Owner{"Cluster", "db", "2"}}));
  CHECK(kube::budget_from(json::parse(R"({"spec": {"minAvailable": "50%"}})")).min_available == "50%");
}

TEST_CASE("a budget's selector covers what Kubernetes says it does") {
  const auto covered = [](const std::string& selector) {
    const auto budget = kube::budget_from(json::parse(R"({"spec": {"selector": )" + selector + "}}"));
    return covers(budget, Pod{.labels = {{"app", "web"}, {"tier", "front"}}});
  };
  const auto expression = [](const std::string& rest) {
    return R"({"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": )" + rest +
           "}]}";
  };
  CHECK(covered("{}"));
  CHECK_FALSE(covered("null"));
  CHECK_FALSE(covered(R"({"matchLabels": {"app": "db"}})"));
  CHECK(covered(expression(R"("In", "values": ["back", "front"])")));
  CHECK_FALSE(covered(expression(R"("NotIn", "values": ["front"])")));
  CHECK(covered(expression(R"("Exists")")));
  CHECK_FALSE(covered(expression(R"("DoesNotExist")")));
  CHECK_FALSE(covered(expression(R"("Resembles")")));
}

TEST_CASE("a budget allows nothing while its status is behind its spec") {
  auto object = json::parse(
      R"({"metadata": {"generation": 2}, "status": {"observedGeneration": 2, "disruptionsAllowed": 3}})");
  CHECK(kube::budget_from(object).disruptions_allowed == 3);
  object["metadata"]["generation"] = 3;
  CHECK(kube::budget_from(object).disruptions_allowed == 0);
}

TEST_CASE("only a rolling Deployment has a max_unavailable") {
  const auto limit = [](const std::string& kind, const std::string& strategy) {
    return outlined_controller(kind, json::parse(R"({"spec": {"strategy": )" + strategy + "}}"))
        .max_unavailable;
  };
  CHECK(limit("Deployment", R"({"rollingUpdate": {"maxUnavailable": 0}})") == "0");
  CHECK(limit("Deployment", R"({"rollingUpdate": {"maxUnavailable": "10%"}})") == "10%");
  CHECK(limit("Deployment", "null") == "25%");
  CHECK(limit("Deployment", R"({"type": "Recreate"})").empty());
  CHECK(limit("StatefulSet", "null").empty());
  CHECK(outlined_controller("ReplicaSet", json::parse(R"({"spec": {"replicas": 0}})")).replicas == 0);
}

TEST_CASE("a StatefulSet's ordinals begin at 0 unless it says otherwise") {
  const auto first = [](const char* text) {
    return outlined_controller("StatefulSet", json::parse(text)).first_ordinal;
  };
  CHECK(first(R"({"spec": {"ordinals": {"start": 5}}})") == 5);
  CHECK(first(R"({"spec": {}})") == 0);
}

TEST_CASE("fields that are missing, null or of another type read as defaults") {
  for (const auto* text : {"null", "{}", R"({"metadata": null, "spec": [], "status": 7})",
                           R"({"metadata": {"name": 1, "labels": [1], "ownerReferences": [null]},
                               "spec": {"taints": null, "volumes": [null], "replicas": "2"},
                               "status": {"conditions": {"type": "Ready"}}})"}) {
    const auto object = json::parse(text);
    CHECK((kube::node_from(object) == Node{}));
    CHECK((outlined_pod(object) == Pod{}));
    CHECK((kube::budget_from(object) == Budget{}));
    CHECK((outlined_controller("ReplicaSet", object) == Controller{.kind = "ReplicaSet"}));
  }
}

}  // namespace
TEST_CASE(
    "a pod says why it is down, in words that do not change with each try, and whether it has been Ready") {
  const auto pod = [](const std::string& container, const std::string& changed = "00:00:01") {
    return kube::pod_from(nlohmann::json::parse(
        R"({"status": {"startTime": "2025-01-01T00:00:00Z", "containerStatuses": [)" + container +
        R"(], "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2025-01-01T)" +
        changed + R"(Z"}]}})"));
  };
  const auto waiting = [&](const std::string& reason) {
    return pod(R"({"state": {"waiting": {"reason": ")" + reason + R"("}}})").fault;
  };
  CHECK(waiting("ErrImagePull") == Naming{"pull", "image"});
  CHECK(waiting("ImagePullBackOff") == waiting("ErrImagePull"));
  CHECK(waiting("CrashLoopBackOff") == Naming{"crashing"});
  CHECK(pod(R"({"restartCount": 3, "state": {"running": {}}})").fault == waiting("CrashLoopBackOff"));
  CHECK(waiting("CreateContainerConfigError") == Naming{"CreateContainerConfigError"});
  CHECK(waiting("ContainerCreating") == "");
  CHECK(pod("{}").never_ready);
  CHECK_FALSE(pod("{}", "00:00:09").never_ready);
}

}  // namespace repool::test
