#include "tests/faults/fuzz/seeds.hpp"

#include <algorithm>

#include "support/base64.hpp"
#include "support/system.hpp"

namespace repool::fuzz {
namespace {

const std::filesystem::path project = REPOOL_SOURCE_DIR;

Seeds examples_named(const std::string& folder, const std::vector<std::string>& names) {
  Seeds seeds;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(project / "examples" / folder)) {
    const bool needs_companion = entry.path().parent_path().filename() == "preflight";
    if (!needs_companion && std::ranges::count(names, entry.path().filename().string()) > 0)
      seeds.push_back(read_file(entry.path()));
  }
  std::ranges::sort(seeds);
  return seeds;
}

constexpr std::string_view pod_seed = R"({"kind": "Pod", "metadata": {"name": "db-0", "namespace": "default",
"uid": "u1", "resourceVersion": "7", "labels": {"app": "db"}, "annotations": {"kubernetes.io/config.mirror": ""},
"creationTimestamp": "2026-01-02T03:04:05Z", "deletionTimestamp": "2026-01-02T03:04:35Z",
"deletionGracePeriodSeconds": 30, "ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet",
"name": "db", "uid": "u0", "controller": true}]}, "spec": {"nodeName": "a-1", "nodeSelector": {"tier": "db"},
"priority": 10, "hostNetwork": true, "overhead": {"cpu": "9223372036854775m"},
"containers": [{"name": "db", "resources": {"requests": {"cpu": "250m", "memory": "1.5Gi", "example.com/gpu": "1"}},
"ports": [{"hostPort": 80, "containerPort": 80, "protocol": "TCP"}]}],
"initContainers": [{"name": "side", "restartPolicy": "Always", "resources": {"requests": {"memory": "7Ei"}}}],
"tolerations": [{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}],
"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "b", "emptyDir": {}}],
"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
"labelSelector": {"matchLabels": {"app": "db"}}, "matchLabelKeys": ["app"]}],
"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms":
[{"matchExpressions": [{"key": "k", "operator": "Gt", "values": ["1"]}]}]}}, "podAntiAffinity":
{"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone", "labelSelector": {}}]}}},
"status": {"phase": "Running", "podIP": "192.0.2.9", "conditions": [{"type": "Ready", "status": "True",
"lastTransitionTime": "2026-01-02T03:04:06Z"}]}})";

constexpr std::string_view node_seed = R"({"kind": "Node", "metadata": {"name": "a-1", "uid": "u2",
"resourceVersion": "8", "labels": {"repool.dev/pool": "a"}, "annotations": {"a": "b"}},
"spec": {"unschedulable": true, "taints": [{"key": "k", "value": "v", "effect": "NoSchedule"}]},
"status": {"allocatable": {"cpu": "4", "memory": "8e9", "pods": "110"}, "nodeInfo": {"kubeletVersion": "v1.34.3+x",
"bootID": "b", "architecture": "amd64"}, "volumesAttached": [{"name": "kubernetes.io/csi/d^v"}],
"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}],
"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-01-02T03:04:06Z"}]}})";

constexpr std::string_view budget_seed = R"({"kind": "PodDisruptionBudget", "metadata": {"name": "db",
"namespace": "default", "resourceVersion": "9", "generation": 2}, "spec": {"maxUnavailable": "25%", "minAvailable": 1,
"replicas": 3, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchExpressions": [{"key": "app",
"operator": "In", "values": ["db"]}]}}, "status": {"observedGeneration": 2, "disruptionsAllowed": 1,
"currentHealthy": 3, "desiredHealthy": 2, "expectedPods": 3}})";

}  // namespace

Seeds manifest_seeds() { return examples_named("manifests", {"manifest.yaml", "after.yaml"}); }

Seeds policy_seeds() {
  auto seeds = examples_named("gates", {"policy.yaml"});
  const auto folder = project / "examples/manifests/preflight";
  seeds.push_back(read_file(folder / "policy.yaml").append(named_file_mark) +
                  read_file(folder / "known-risks.yaml"));
  return seeds;
}

Seeds kubeconfig_seeds() {
  const auto pem = encode_base64("-----BEGIN X-----");
  const auto start = R"(current-context: a
contexts: [{name: a, context: &both {cluster: c, user: u}}, {name: b, context: {<<: *both}}]
clusters:
- name: c
  cluster:
    server: https://127.0.0.1:6443/x
    proxy-url: socks5://me:word@127.0.0.1:1080
    tls-server-name: api
    insecure-skip-tls-verify: false
    extensions: [{name: client.authentication.k8s.io/exec, extension: {a: [1, 2.5, true]}}]
    certificate-authority-data: )" +
                     pem + "\nusers:\n- name: u\n  user: ";
  return {start + "{token: abcdefgh, as: me, as-uid: 1, as-groups: [g], as-user-extra: {k: [v]}}",
          start + "{username: me, password: word, client-certificate-data: " + pem +
              ", client-key-data: " + pem + "}",
          start + "{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [a], " +
              "provideClusterInfo: true, interactiveMode: Never, env: [{name: A_TOKEN, value: b}]}}"};
}

Seeds status_seeds() {
  return {read_file(project / "tests/unit/report/static_status.json"),
          read_file(project / "tests/unit/report/format_1/prod.json")};
}

Seeds object_seeds() { return {std::string(pod_seed), std::string(node_seed), std::string(budget_seed)}; }

Seeds watch_seeds() {
  Seeds seeds;
  for (auto object : object_seeds()) {
    std::erase(object, '\n');
    seeds.push_back(R"({"type": "MODIFIED", "object": )" + object + "}\n");
  }
  seeds.emplace_back(R"({"type": "ADDED", "object": {"metadata": {"name": "a", "resourceVersion": "2"}}}
{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "3"}}}
{"type": "DELETED", "object": {"metadata": {"name": "a", "resourceVersion": "4"}}}
{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old"}}
)");
  return seeds;
}

Seeds quantity_seeds() { return {"250m", "1.5Gi", "2e3", "+.5E-2", "9223372036854775807", "8Ei", "100n"}; }

}  // namespace repool::fuzz
