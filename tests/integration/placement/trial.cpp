#include "tests/integration/placement/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

namespace repool::test {
namespace {

using nlohmann::json;

constexpr const char* host_key = "kubernetes.io/hostname";
constexpr const char* zone_key = "topology.kubernetes.io/zone";
constexpr const char* gpu_resource = "example.com/gpu";
constexpr const char* required_field = "requiredDuringSchedulingIgnoredDuringExecution";

struct Size {
  double milli_cpu = 0;
  double mebibytes = 0;
  double pods = 0;
};

struct DraftNode {
  std::string name;
  Size free;
  bool open = true;
};

struct DraftWorkload {
  std::string app;
  std::string ns;
  int running = 0;
  int pending = 0;
  int moving = 0;
  Size size;
  json spec;
  bool has_volumes = false;
};

json expression_on(const std::string& key, const std::string& op,
                   const std::vector<std::string>& values = {}) {
  return {{"key", key}, {"operator", op}, {"values", values}};
}

json container_of(const std::string& name, const Size& size, double share) {
  const json requests{{"cpu", fmt::format("{:.3f}", size.milli_cpu * share / 1000)},
                      {"memory", fmt::format("{:.0f}Mi", size.mebibytes * share)}};
  return {{"name", name}, {"image", "sandbox.invalid/app"}, {"resources", {{"requests", requests}}}};
}

class TrialMaker {
 public:
  explicit TrialMaker(unsigned seed) : random_(seed), trial_{.name = fmt::format("t{}", seed)} {}

  Trial make() {
    zones_ = between(1, 3);
    few_places_ = chance(10);
    for (int count = between(2, 5); count > 0; --count) add_node();
    trial_.leaving = trial_.name + "-old";

    for (int count = between(4, 7); count > 0; --count) add_workload();
    for (auto& node : nodes_) add_background(node);
    scale_requests();
    for (auto& workload : workloads_) add_pods(workload);
    for (auto left = trial_.moving.size(); left > 1; --left)
      std::swap(trial_.moving[left - 1], trial_.moving[random_() % left]);
    return trial_;
  }

 private:
  // The standard's distributions differ from one library to the next.
  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <typename Item>
  Item& any_of(std::vector<Item>& items) {
    return items[random_() % items.size()];
  }
  std::string any_zone() { return fmt::format("zone-{}", between(1, zones_)); }

  void add_node() {
    const auto name = fmt::format("{}-n{}", trial_.name, nodes_.size());
    const int cores = 2 << between(0, 2);
    const int gibibytes = cores * (2 << between(0, 1));
    const int places = few_places_ ? between(4, 9) : 110;
    json room{{"cpu", std::to_string(cores)},
              {"memory", fmt::format("{}Gi", gibibytes)},
              {"pods", std::to_string(places)}};
    if (chance(50)) room[gpu_resource] = std::to_string(between(1, 4));
    json labels{{"trial", trial_.name},
                {host_key, name},
                {"pool", chance(70) ? "new" : "spare"},
                {"cores", std::to_string(cores)}};
    if (chance(95)) labels[zone_key] = any_zone();
    if (chance(60)) labels["disk"] = "ssd";
    const bool open = nodes_.empty() || chance(93);
    json spec{{"unschedulable", !open}};
    if (chance(10)) {
      const std::array effects{"NoSchedule", "NoExecute", "PreferNoSchedule"};
      spec["taints"].push_back(
          {{"key", "dedicated"}, {"value", "batch"}, {"effect", effects.at(random_() % 3)}});
    }
    const json ready{{"type", "Ready"}, {"status", "True"}};
    trial_.nodes.push_back({{"metadata", {{"name", name}, {"labels", labels}}},
                            {"spec", spec},
                            {"status", {{"capacity", room}, {"conditions", json::array({ready})}}}});
    nodes_.push_back({name, {cores * 1000.0, gibibytes * 1024.0, static_cast<double>(places)}, open});
  }

  json base_spec() const {
    // These Nodes have no kubelet, so Kubernetes soon takes them for lost.
    return {{"nodeSelector", {{"trial", trial_.name}}},
            {"automountServiceAccountToken", false},
            {"tolerations",
             {{{"key", "node.kubernetes.io/not-ready"}, {"operator", "Exists"}},
              {{"key", "node.kubernetes.io/unreachable"}, {"operator", "Exists"}}}}};
  }

  json node_term() {
    switch (between(1, 7)) {
      case 1:
        return {
            {"matchFields", json::array({expression_on("metadata.name", "NotIn", {any_of(nodes_).name})})}};
      case 2:
        return {{"matchExpressions",
                 json::array({expression_on(host_key, "In", {any_of(nodes_).name, any_of(nodes_).name})})}};
      case 3:
        return {{"matchExpressions", json::array({expression_on(zone_key, "In", {any_zone(), any_zone()})})}};
      case 4:
        return {{"matchExpressions", json::array({expression_on("pool", "NotIn", {"spare"})})}};
      case 5:
        return {{"matchExpressions",
                 json::array({expression_on("disk", chance(70) ? "Exists" : "DoesNotExist")})}};
      default:
        return {{"matchExpressions",
                 json::array({expression_on("cores", chance(50) ? "Gt" : "Lt", {chance(50) ? "3" : "7"})})}};
    }
  }

  json pod_term(const DraftWorkload& own, const DraftWorkload& target, int percent_by_host) {
    json term{{"labelSelector", {{"matchLabels", {{"app", target.app}}}}},
              {"topologyKey", chance(percent_by_host) ? host_key : zone_key}};
    if (target.ns != own.ns && chance(90)) {
      if (chance(50)) term["namespaces"] = {target.ns};
      if (!term.contains("namespaces")) term["namespaceSelector"] = json::object();
    }
    return term;
  }

  json spread_constraint(const DraftWorkload& workload, const char* key) {
    json constraint{
        {"topologyKey", key},
        {"maxSkew", chance(75) ? 1 : 2},
        {"whenUnsatisfiable", "DoNotSchedule"},
        {"labelSelector", {{"matchLabels", {{"app", (chance(85) ? workload : any_of(workloads_)).app}}}}}};
    if (chance(15)) constraint["minDomains"] = between(2, 4);
    if (chance(25)) constraint["nodeTaintsPolicy"] = "Honor";
    return constraint;
  }

  void add_rules(DraftWorkload& workload) {
    auto& spec = workload.spec;
    if (chance(4)) spec["nodeSelector"]["pool"] = chance(85) ? "new" : "old";
    for (int terms = chance(6) ? between(1, 2) : 0; terms > 0; --terms)
      spec["affinity"]["nodeAffinity"][required_field]["nodeSelectorTerms"].push_back(node_term());
    if (chance(60)) {
      json toleration{{"key", "dedicated"}};
      toleration.update(chance(50) ? json{{"operator", "Exists"}}
                                   : json{{"value", chance(80) ? "batch" : "web"}});
      if (chance(30)) toleration["effect"] = "NoSchedule";
      spec["tolerations"].push_back(toleration);
    }
    if (chance(6)) {
      const auto& shunned = chance(60) ? workload : any_of(workloads_);
      spec["affinity"]["podAntiAffinity"][required_field].push_back(pod_term(workload, shunned, 80));
    }
    if (chance(4))
      spec["affinity"]["podAffinity"][required_field].push_back(pod_term(workload, any_of(workloads_), 40));
    workload.has_volumes = chance(5);
    if (!chance(12)) return;
    const bool by_host = chance(50);
    spec["topologySpreadConstraints"].push_back(spread_constraint(workload, by_host ? host_key : zone_key));
    if (chance(20))
      spec["topologySpreadConstraints"].push_back(spread_constraint(workload, by_host ? zone_key : host_key));
  }

  void add_workload() {
    workloads_.push_back({.app = fmt::format("{}-w{}", trial_.name, workloads_.size()),
                          .ns = chance(80) ? "default" : other_namespace,
                          .running = chance(30) ? 1 : 0,
                          .pending = chance(5) ? 1 : 0,
                          .moving = workloads_.empty() || chance(90) ? between(1, 3) : 0,
                          .size = {between(1, 5) * 1.0, between(1, 5) * 1.0},
                          .spec = base_spec()});
    add_rules(workloads_.back());
  }

  // All else that runs on the node, as one pod.
  void add_background(DraftNode& node) {
    if (chance(40)) return;
    DraftWorkload rest{.app = node.name + "-rest", .ns = "default", .spec = base_spec()};
    rest.size = {node.free.milli_cpu * between(10, 60) / 100, node.free.mebibytes * between(10, 60) / 100};
    rest.spec["containers"].push_back(container_of("main", rest.size, 1));
    add_running(rest, node);
    node.free = {node.free.milli_cpu - rest.size.milli_cpu, node.free.mebibytes - rest.size.mebibytes,
                 node.free.pods - 1};
  }

  void scale_requests() {
    Size free;
    for (const auto& node : nodes_) {
      if (node.open)
        free = {free.milli_cpu + node.free.milli_cpu, free.mebibytes + node.free.mebibytes,
                free.pods + node.free.pods};
    }
    Size asked;
    for (const auto& workload : workloads_) {
      const int pods = workload.running + workload.pending + workload.moving;
      asked = {asked.milli_cpu + pods * workload.size.milli_cpu,
               asked.mebibytes + pods * workload.size.mebibytes, asked.pods + pods};
    }
    const double scarce = chance(55) ? between(30, 80) / 100.0 : between(70, 110) / 100.0;
    const double ample = scarce * between(30, 90) / 100;
    const bool cpu_is_scarce = chance(50);
    for (auto& workload : workloads_) {
      workload.size.milli_cpu *= (cpu_is_scarce ? scarce : ample) * free.milli_cpu / asked.milli_cpu;
      workload.size.mebibytes *= (cpu_is_scarce ? ample : scarce) * free.mebibytes / asked.mebibytes;
    }
    trial_.load = std::max(scarce, asked.pods / free.pods);
  }

  // Each way comes to the same requests.
  void add_containers(DraftWorkload& workload) {
    auto& spec = workload.spec;
    const auto& size = workload.size;
    const int way = between(1, 8);
    auto main = container_of("main", size, way <= 4 ? 0.6 : 1);
    if (way == 1) spec["containers"].push_back(container_of("second", size, 0.4));
    if (way == 2) spec["initContainers"].push_back(container_of("setup", size, 1));
    if (way == 3) {
      spec["initContainers"] = {container_of("sidecar", size, 0.3), container_of("setup", size, 0.7)};
      spec["initContainers"][0]["restartPolicy"] = "Always";
    }
    if (way == 4) spec["resources"] = container_of("", size, 1)["resources"];
    if (chance(3)) main["resources"]["limits"][gpu_resource] = "1";
    if (chance(5))
      main["ports"].push_back(
          {{"containerPort", 80}, {"hostPort", 80}, {"protocol", chance(80) ? "TCP" : "UDP"}});
    spec["containers"].push_back(main);
  }

  json pod_of(const DraftWorkload& workload) {
    const auto name = fmt::format("{}-{}", workload.app, serial_++);
    return {{"metadata", {{"name", name}, {"namespace", workload.ns}, {"labels", {{"app", workload.app}}}}},
            {"spec", workload.spec}};
  }

  void add_running(const DraftWorkload& workload, const DraftNode& node) {
    auto pod = pod_of(workload);
    pod["spec"]["nodeName"] = node.name;
    pod["spec"]["tolerations"].push_back({{"operator", "Exists"}});
    trial_.running.push_back(pod);
  }

  void add_volume(json& pod) {
    const auto name = "data-" + pod["metadata"]["name"].get<std::string>();
    const json claim{{"name", name}, {"namespace", pod["metadata"]["namespace"]}};
    const json size{{"storage", "1Gi"}};
    const json modes{"ReadWriteOnce"};
    json volume{{"metadata", {{"name", name}}},
                {"spec",
                 {{"capacity", size},
                  {"accessModes", modes},
                  {"claimRef", claim},
                  {"csi", {{"driver", "sandbox.invalid"}, {"volumeHandle", name}}}}}};
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"].push_back(
        {{"matchExpressions", json::array({expression_on(zone_key, "In", {any_zone()})})}});
    trial_.volumes.push_back(volume);
    trial_.claims.push_back(
        {{"metadata", claim},
         {"spec", {{"accessModes", modes}, {"volumeName", name}, {"resources", {{"requests", size}}}}}});
    pod["spec"]["volumes"].push_back({{"name", "data"}, {"persistentVolumeClaim", {{"claimName", name}}}});
  }

  void add_pods(DraftWorkload& workload) {
    add_containers(workload);
    if (workload.running > 0) add_running(workload, any_of(nodes_));
    if (workload.pending > 0) trial_.pending.push_back(pod_of(workload));
    for (int made = 0; made < workload.moving; ++made) {
      trial_.moving.push_back(pod_of(workload));
      if (workload.has_volumes) add_volume(trial_.moving.back());
    }
  }

  std::mt19937 random_;
  Trial trial_;
  int zones_ = 1;
  bool few_places_ = false;
  int serial_ = 0;
  std::vector<DraftNode> nodes_;
  std::vector<DraftWorkload> workloads_;
};

}  // namespace

Trial random_trial(unsigned seed) { return TrialMaker(seed).make(); }

}  // namespace repool::test
