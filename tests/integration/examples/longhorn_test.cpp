// Longhorn itself does not run here. Its objects have the names, labels and values of its v1beta2 API.
#include <nlohmann/json.hpp>

#include "tests/integration/examples/example_gates.hpp"

namespace repool::test {
namespace {

const std::string longhorn_api = "/apis/longhorn.io/v1beta2/namespaces/longhorn-system/";

void define_longhorn_kind(const std::string& kind, const std::string& plural) {
  auto definition = nlohmann::json::parse(R"({"spec": {
    "group": "longhorn.io", "scope": "Namespaced",
    "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": {"openAPIV3Schema": {
      "type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}})");
  definition["metadata"]["name"] = plural + ".longhorn.io";
  definition["spec"]["names"] = {{"kind", kind}, {"plural", plural}};
  example_cluster().post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition);
}

// Each test case has a kind of its own.
class Longhorn {
 public:
  Longhorn(std::string kind, const std::string& plural)
      : kind_(std::move(kind)), path_(longhorn_api + plural) {
    if (!api_.exists("/api/v1/namespaces/longhorn-system")) create_namespace("longhorn-system");
    define_longhorn_kind(kind_, plural);
  }

  void put(const std::string& name, nlohmann::json object) {
    object.merge_patch(
        {{"apiVersion", "longhorn.io/v1beta2"}, {"kind", kind_}, {"metadata", {{"name", name}}}});
    remove(name);
    api_.post(path_, object);
  }

  void remove(const std::string& name) { api_.remove(path_ + "/" + name); }

 private:
  ClusterApi& api_ = example_cluster();
  std::string kind_;
  std::string path_;
};

nlohmann::json longhorn_volume(const std::string& state, const std::string& robustness) {
  return {{"status", {{"state", state}, {"robustness", robustness}}}};
}

nlohmann::json longhorn_replica(const std::string& node) {
  return {{"metadata", {{"labels", {{"longhornnode", node}}}}}, {"spec", {{"nodeID", node}}}};
}

Pod longhorn_pod(const std::string& component) {
  Pod pod;
  pod.ns = "longhorn-system";
  pod.name = component + "-1";
  pod.node = "old-1";
  pod.labels = {{"longhorn.io/component", component}};
  return pod;
}

TEST_CASE("Longhorn's gates cover its instance managers and no other pod") {
  const auto gates = example_policy("longhorn").gates;
  REQUIRE(gates.size() == 2);
  for (const auto& gate : gates) {
    CHECK(covers(gate, longhorn_pod("instance-manager")));
    CHECK_FALSE(covers(gate, longhorn_pod("share-manager")));
  }
}

TEST_CASE("Longhorn's health gate waits for every volume but the detached ones") {
  const auto gate = example_gate("longhorn", "longhorn-health");
  CHECK(gate.settled == gate.until);
  const auto ask = [&] { return answer_to(gate.until, longhorn_pod("instance-manager")); };
  CHECK(ask() == Containing{"error: "});  // Longhorn is not installed.

  Longhorn volumes("Volume", "volumes");
  REQUIRE(eventually([&] { return ask() == "yes"; }));
  volumes.put("pvc-in-use", longhorn_volume("attached", "healthy"));
  volumes.put("pvc-idle", longhorn_volume("detached", "unknown"));
  CHECK(ask() == "yes");

  for (const auto& volume : {longhorn_volume("attached", "degraded"), longhorn_volume("attached", "unknown"),
                             longhorn_volume("attaching", "unknown")}) {
    volumes.put("pvc-moved", volume);
    const auto answer = ask();
    CHECK(answer == Containing{"no: "});
    CHECK(answer == Naming{"pvc-moved"});
  }
  volumes.put("pvc-moved", longhorn_volume("attached", "healthy"));
  CHECK(ask() == "yes");
}

TEST_CASE("Longhorn's replica gate waits until the pod's node has no replica") {
  const auto gate = example_gate("longhorn", "longhorn-replicas");
  const auto ask = [&] { return answer_to(gate.until, longhorn_pod("instance-manager")); };
  Longhorn replicas("Replica", "replicas");
  REQUIRE(eventually([&] { return ask() == "yes"; }));

  replicas.put("pvc-idle-r-1", longhorn_replica("old-1"));
  replicas.put("pvc-idle-r-2", longhorn_replica("old-10"));
  const auto answer = ask();
  CHECK(answer == Containing{"no: "});
  CHECK(answer == Naming{"pvc-idle-r-1"});

  replicas.remove("pvc-idle-r-1");
  CHECK(ask() == "yes");
}

}  // namespace
}  // namespace repool::test
