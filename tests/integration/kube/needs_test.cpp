#include <limits>

#include "kube/objects/objects.hpp"
#include "kube/objects/partial_parse.hpp"
#include "kube/objects/pod_requirements.hpp"
#include "kube/objects/quantity.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// As a view reads them, so that each test also shows that the outline has the fields which it is about.
PodNeeds outlined_needs(const json& pod) {
  auto needs = kube::needs_from(kube::parse_outlined(pod.dump(), kube::pod_outline()));
  CHECK((needs == kube::needs_from(pod)));
  return needs;
}

constexpr auto largest_amount = std::numeric_limits<std::int64_t>::max();

PodNeeds needs_of_spec(const std::string& spec) {
  return outlined_needs(json::parse(R"({"metadata": {"namespace": "shop"}, "spec": )" + spec + "}"));
}

json container_asking(const std::string& cpu, bool sidecar = false) {
  return {{"resources", {{"requests", {{"cpu", cpu}}}}}, {"restartPolicy", sidecar ? "Always" : ""}};
}

TEST_CASE("a quantity is read in every form, and rounded up") {
  const std::map<std::string, std::int64_t> values{{"0", 0},
                                                   {"0.000", 0},
                                                   {"+12", 12},
                                                   {"007", 7},
                                                   {"5.", 5},
                                                   {".5", 1},
                                                   {"1n", 1},
                                                   {"2000001u", 3},
                                                   {"1500m", 2},
                                                   {"2000m", 2},
                                                   {"1.5k", 1500},
                                                   {"129M", 129'000'000},
                                                   {"1G", 1'000'000'000},
                                                   {"1T", 1'000'000'000'000},
                                                   {"1P", 1'000'000'000'000'000},
                                                   {"1E", 1'000'000'000'000'000'000},
                                                   {"1E3", 1000},
                                                   {"129e+6", 129'000'000},
                                                   {"15e-1", 2},
                                                   {"0.1Ki", 103},
                                                   {"123Mi", 123LL << 20},
                                                   {"1.5Gi", 3LL << 29},
                                                   {"1Ti", 1LL << 40},
                                                   {"1Pi", 1LL << 50},
                                                   {"7Ei", 7LL << 60},
                                                   {"1.00000000000000000000000000001", 2},
                                                   {"-1Gi", 0}};
  for (const auto& entry : values)
    CHECK_MESSAGE(kube::parse_quantity(entry.first) == entry.second, entry.first);
  CHECK(kube::parse_quantity("0.25", 3) == 250);
  CHECK(kube::parse_quantity("100u", 3) == 1);
  for (const std::string text :
       {"", "Gi", ".", "1K", "1ki", "1GB", "1e", "1e1.5", "1 Gi", "1.2.3", "--1", "0x10"})
    CHECK_MESSAGE(!kube::parse_quantity(text), text);
}

TEST_CASE("no quantity, and no sum of them, overflows") {
  for (const std::string text :
       {"8Ei", "10E", "9223372036854775807.5", "9223372036854775808", "1e99999999999"})
    CHECK_MESSAGE(kube::parse_quantity(text) == largest_amount, text);
  CHECK(kube::parse_quantity("9223372036854775806") == largest_amount - 1);
  CHECK(kube::parse_quantity("1e-99999999999") == 1);
  const json spec{{"containers", {container_asking("9P"), container_asking("9P")}}};
  CHECK(needs_of_spec(spec.dump()).requests.milli_cpu == largest_amount);
}

TEST_CASE("a pod requests the most that it needs at one time, and its overhead") {
  json spec{{"containers", {container_asking("100m"), container_asking("200m")}}};
  const auto cpu = [&] { return needs_of_spec(spec.dump()).requests.milli_cpu; };
  CHECK(cpu() == 300);
  spec["initContainers"] = {container_asking("250m"), container_asking("500m")};
  CHECK(cpu() == 500);
  spec["initContainers"] = {container_asking("500m"), container_asking("50m", true)};
  CHECK(cpu() == 500);
  spec["initContainers"] = {container_asking("50m", true), container_asking("500m")};
  CHECK(cpu() == 550);
  spec["initContainers"] = {container_asking("50m", true), container_asking("100m")};
  CHECK(cpu() == 350);
  spec["overhead"] = {{"cpu", "10m"}};
  CHECK(cpu() == 360);
  spec["resources"]["requests"] = {{"memory", "1Gi"}};
  CHECK((needs_of_spec(spec.dump()).requests == Resources{360, 1LL << 30}));
  spec["resources"]["requests"]["cpu"] = 2;
  CHECK(cpu() == 2010);
}

TEST_CASE("node terms are alternatives, and one that is empty or unreadable admits no node") {
  const auto admitted = [](const std::string& terms) {
    return admits(kube::node_terms_from(json::parse(R"({"nodeSelectorTerms": )" + terms + "}")), "a",
                  {{"cores", "8"}});
  };
  CHECK(kube::node_terms_from(nullptr).empty());
  CHECK(admitted(R"([{}, {"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["7"]}]}])"));
  CHECK_FALSE(admitted(R"([{"matchExpressions": [{"key": "cores", "operator": "Lt", "values": ["8"]}]}])"));
  CHECK(admitted(R"([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}])"));
  CHECK_FALSE(admitted(R"([{"matchExpressions": [{"key": "cores", "operator": "Resembles"}]}])"));
  CHECK_FALSE(admitted("[]"));
}

TEST_CASE("a pod whose controller names its node may run on that one alone") {
  auto pod = json::parse(R"({"spec": {"nodeName": "a"}, "metadata": {
    "ownerReferences": [{"apiVersion": "longhorn.io/v1beta2", "controller": true}],
    "managedFields": [{"manager": "other", "fieldsV1": {"f:spec": {"f:nodeName": {}}}}]}})");
  const auto may_use = [&](const std::string& node) {
    return admits(outlined_needs(pod).node_affinity, node, {});
  };
  CHECK(may_use("a"));
  CHECK_FALSE(may_use("b"));
  pod["metadata"]["ownerReferences"][0]["apiVersion"] = "apps/v1";
  CHECK(may_use("b"));
  pod["metadata"]["managedFields"][0]["manager"] = "kube-controller-manager";
  CHECK_FALSE(may_use("b"));
  pod["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"].erase("f:nodeName");
  CHECK(may_use("b"));
}

TEST_CASE("a pod's selector, tolerations, host ports and required affinities are read") {
  const auto needs = needs_of_spec(R"({
    "nodeSelector": {"disk": "ssd"},
    "tolerations": [{"operator": "Exists"}, {"key": "gpu", "effect": "NoSchedule"}],
    "initContainers": [{"ports": [{"hostPort": 1}]},
                       {"restartPolicy": "Always", "ports": [{"hostPort": 53, "protocol": "UDP", "hostIP": "10.0.0.1"}]}],
    "containers": [{"ports": [{"containerPort": 2}, {"hostPort": 80, "hostIP": "0.0.0.0"}]}],
    "affinity": {
      "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]},
      "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"namespaceSelector": {}, "topologyKey": "zone"}]},
      "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "host"}]}}})");
  const Selector database{{.key = "app", .values = {"db"}}};
  const PodNeeds expected{
      .node_selector = {{.key = "disk", .values = {"ssd"}}},
      .tolerations = {{}, {"gpu", "", "NoSchedule"}},
      .affinity = {{.namespace_selector = Selector{}, .topology_key = "zone"}},
      .anti_affinity = {{.selector = database, .namespaces = {"shop"}, .topology_key = "host"}},
      .host_ports = {{53, "UDP", "10.0.0.1"}, {80, "TCP", ""}}};
  CHECK((needs == expected));
}

}  // namespace
}  // namespace repool::test
