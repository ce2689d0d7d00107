#include "diff/data/data_markers.hpp"
#include "diff/data/host_paths.hpp"
#include "diff/data/written_paths.hpp"
#include "diff/preflight/run.hpp"
#include "diff/scheduling/placement.hpp"
#include "diff/state/risk_acceptance.hpp"
#include "model/text.hpp"
#include "tests/unit/diff/checked_cluster.hpp"

namespace repool::test {
namespace {

using Source = PersistentVolume::Source;
using State = PersistentVolume::State;

struct ClusterWithData : CheckedCluster {
  PersistentVolume& volume(const std::string& claim, Source source, const std::string& key = "",
                           const Lines& values = {}) {
    pin(claim, key, values);
    auto& added = cluster_objects().volumes.back();
    if (key.empty()) added.affinity.clear();
    added.source = source;
    if (source == Source::Local || source == Source::HostPath) added.path = "/srv/" + claim;
    return added;
  }

  // The nodes that are held if all of them leave.
  Lines holders() {
    leaving = {"a", "b", "c"};
    Lines nodes;
    for (const auto& found : risks("LocalDataLoss")) {
      if (found.severity == Severity::Blocker) nodes.push_back(found.nodes.at(0));
    }
    return nodes;
  }

  // Does with the remedy's line what a user would.
  void paste(const Risk& risk) {
    const std::string lead = "acceptRisks: [";
    const auto start = risk.remedy.find(lead);
    REQUIRE(start != std::string::npos);
    REQUIRE(risk.remedy.ends_with(']'));
    const auto list = risk.remedy.substr(start + lead.size(), risk.remedy.size() - start - lead.size() - 1);
    for (const auto& entry : split(list, ',')) policy.accept_risks.emplace(trim(entry));
  }

  Risk judged(Risk risk) const {
    std::vector all{std::move(risk)};
    diff::accept_risks(policy, all);
    return all.front();
  }
};

TEST_CASE_FIXTURE(ClusterWithData, "S18: a volume pinned to a leaving node blocks, though no pod uses it") {
  pin("elsewhere", keys::hostname, {"host-b"});
  pin("not-its-hostname", keys::hostname, {"a"});
  CHECK(verdict("LocalDataLoss") == "none");

  pin("by-host", keys::hostname, {"host-a"});
  pin("by-name", "metadata.name", {"a"});
  pin("by-driver", "topology.topolvm.io/node", {"a"});
  node("a").metadata.labels.insert(
      {{"disks.example.com/id", "shelf-a"}, {"topology.kubernetes.io/zone", "north"}});
  pin("by-drivers-label", "disks.example.com/id", {"shelf-a"});
  volume("by-label", Source::Local, "disks.example.com/id", {"shelf-a"});
  volume("by-zone", Source::Local, "topology.kubernetes.io/zone", {"north"});
  const auto found = risk("LocalDataLoss");
  CHECK(found.severity == Severity::Blocker);
  CHECK(found.nodes == Lines{"a"});
  for (const std::string claim :
       {"by-host", "by-name", "by-driver", "by-drivers-label", "by-label", "by-zone"}) {
    CHECK(found.message == Naming{"pv-" + claim, "shop/" + claim});
    CHECK(std::ranges::count(found.objects, "PersistentVolume pv-" + claim) == 1);
    CHECK(std::ranges::count(found.objects, "PersistentVolumeClaim shop/" + claim) == 1);
  }

  std::swap(leaving, in_place);
  CHECK(verdict("LocalDataLoss") == "none");
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "a network volume is no local data, even where one node alone can have it") {
  for (const auto& [key, value] : StringMap{{"topology.kubernetes.io/zone", "north"},
                                            {"csi.hetzner.cloud/location", "nbg1"},
                                            {"instance.hetzner.cloud/provided-by", "cloud"},
                                            {"topology.ebs.csi.aws.com/zone", "eu-1a"},
                                            {"storage.example.com/array-iscsi", "true"}}) {
    node("a").metadata.labels[key] = value;
    volume(value, Source::Driver, key, {value});
  }
  volume("anywhere", Source::Driver);
  volume("nfs", Source::Network, keys::hostname, {"host-a"});
  volume("logs", Source::HostPath).path = "/var/log/pods";
  CHECK(holders() == Lines{});
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a driver's volume holds each node that it names, and none that only can reach it") {
  for (const std::string name : {"a", "b", "c"}) node(name).metadata.labels["array.example.com/id"] = "one";
  pin("remote", "array.example.com/id", {"one"});
  CHECK(holders() == Lines{});
  leaving = {"a"};
  pin("mirrored", keys::hostname, {"host-a", "host-b"});
  CHECK(verdict("LocalDataLoss") == "blocker");
  CHECK(holders() == Lines{"a", "b"});
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a retained volume holds its node, and one that was never used does not") {
  volume("kept", Source::Local, keys::hostname, {"host-a"}).state = State::Retained;
  volume("free", Source::Local, keys::hostname, {"host-b"}).state = State::Unused;
  CHECK(holders() == Lines{"a"});
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a volume that is not pinned is where its pods are, or else may be anywhere") {
  volume("files", Source::HostPath);
  node("c").metadata.taints = {{keys::control_plane, "", "NoSchedule"}};
  CHECK(holders() == Lines{"a", "b"});
  run("Deployment", "web", {"b"});
  pod("web-0").claims = {"files"};
  CHECK(holders() == Lines{"b"});

  SUBCASE("also after a drain") { node("b") = diff::with_data_marks(node("b"), seen.nodes, workloads()); }
  SUBCASE("or an outage") { node("b") = diff::with_outage_marks(node("b"), workloads().pods); }
  pod("web-0").node = "a";
  CHECK(holders() == Lines{"a", "b"});
}

TEST_CASE_FIXTURE(ClusterWithData, "S18: a pinned CronJob holds its node, under one name with its Jobs") {
  cluster_objects().jobs = {{.kind = "CronJob",
                             .ns = "shop",
                             .name = "dump",
                             .host_paths = {{"/srv/dumps"}},
                             .node_selector = {{.key = keys::hostname, .values = {"host-b"}}}}};
  CHECK(holders() == Lines{"b"});
  run("Job", "dump-29981640", {"b"});
  pod("dump-29981640-0").host_paths = {{"/srv/dumps"}};
  CHECK(risk("LocalDataLoss").objects == Lines{"CronJob shop/dump", "Node b"});
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a replicated volume may be on any node, unless storage pods show where") {
  node("c").metadata.taints = {{keys::control_plane, "", "NoSchedule"}};
  volume("elsewhere", Source::Driver).driver = "nfs.csi.k8s.io";
  CHECK(holders() == Lines{});
  volume("db", Source::Driver).driver = "driver.longhorn.io";
  CHECK(holders() == Lines{"a", "b"});
  run("DaemonSet", "manager", {"b"});
  pod("manager-0").host_paths = {{"/var/lib/longhorn"}};
  CHECK(holders() == Lines{"b"});
}

TEST_CASE("a node's written paths stay few, keep their first writer, and lose nothing") {
  StringMap known;
  diff::remember_written_paths(known, {{"/var/lib/db", "StatefulSet shop/db"}});
  for (int build = 0; build < 100; ++build) {
    const auto job = "Job ci/" + std::to_string(build);
    diff::remember_written_paths(known,
                                 {{"/var/ci/builds/" + std::to_string(build), job}, {"/var/lib/db", job}});
  }
  CHECK(known == StringMap{{"/var/ci/builds", ""}, {"/var/lib/db", "StatefulSet shop/db"}});
  for (int disk = 0; disk < 100; ++disk)
    diff::remember_written_paths(known, {{"/disk" + std::to_string(disk), "DaemonSet shop/store"}});
  CHECK(known.size() < 40);
  CHECK(known.contains("/"));
}

TEST_CASE_FIXTURE(ClusterWithData, "S18: a DaemonSet's volume counts, and an ephemeral one does not") {
  run("DaemonSet", "store", {"a"});
  pod("store-0").claims = {"disk"};
  pin("disk", keys::hostname, {"host-a"});
  run("Deployment", "cache", {"b"});
  pod("cache-0").claims = pod("cache-0").ephemeral_claims = {"cache-0-scratch"};
  volume("cache-0-scratch", Source::Local, keys::hostname, {"host-b"});
  CHECK(holders() == Lines{"a"});

  node("b") = diff::with_data_marks(node("b"), seen.nodes, workloads());
  workloads().pods.pop_back();
  cluster_objects().volumes.back().state = State::Retained;
  CHECK(holders() == Lines{"a"});
}

TEST_CASE_FIXTURE(ClusterWithData, "S18: what any kind of pod writes by hostPath holds its node") {
  for (const std::string kind : {"Deployment", "StatefulSet", "DaemonSet", "Job", "Store", ""}) {
    CAPTURE(kind);
    workloads() = {};
    run(kind, "db", {"b"});
    pod("db-0").host_paths = {{"/opt/claudie/data"}};
    CHECK(holders() == Lines{"b"});
    const auto writer = (kind.empty() ? "Pod" : kind) + " shop/db" + (kind.empty() ? "-0" : "");
    CHECK(std::ranges::count(risk("LocalDataLoss").objects, writer) == 1);
    CHECK(risk("LocalDataLoss").message == Naming{"/opt/claudie/data", writer});
    pod("db-0").phase = PodPhase::Finished;
    CHECK(holders() == Lines{"b"});
    pod("db-0").host_paths[0].writable = false;
    CHECK(holders() == Lines{});
  }
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a pinned workload holds its node while its pod is Pending, or it has none") {
  node("b").metadata.labels["disk"] = "one";
  const Selector on_b{{.key = "disk", .values = {"one"}}};
  run("Deployment", "osd", {""});
  pod("osd-0").host_paths = {{"/var/lib/store"}};
  CHECK(holders() == Lines{});
  pod("osd-0").needs.node_selector = on_b;
  CHECK(holders() == Lines{"b"});

  workloads().pods.clear();
  workloads().controllers[0].host_paths = {{"/var/lib/store"}};
  CHECK(holders() == Lines{});
  workloads().controllers[0].node_selector = on_b;
  CHECK(holders() == Lines{"b"});
}

TEST_CASE_FIXTURE(ClusterWithData, "a provisioner's mount of its volumes' folder is no data of its own") {
  run("DaemonSet", "provisioner", {"a", "b"});
  for (auto& each : workloads().pods) each.host_paths = {{"/srv"}};
  volume("free", Source::Local, keys::hostname, {"host-a"}).state = State::Unused;
  volume("used", Source::Local, keys::hostname, {"host-b"});
  CHECK(holders() == Lines{"b"});
  run("DaemonSet", "objects", {"c"});
  pod("objects-0").host_paths = {{"/srv"}};
  CHECK(holders() == Lines{"b", "c"});
}

Lines data_of(const Lines& writable, bool of_daemon, const Lines& read_only = {}) {
  std::vector<HostPath> mounts;
  for (const auto& path : writable) mounts.push_back({path});
  for (const auto& path : read_only) mounts.push_back({path, false});
  return diff::data_paths(mounts, of_daemon ? "DaemonSet" : "Deployment");
}

TEST_CASE("the host paths of ordinary add-ons are no data") {
  for (const Lines& paths : std::vector<Lines>{
           {"/run/xtables.lock", "/lib/modules"},
           {"/var/lib/calico", "/var/run/calico", "/opt/cni/bin", "/etc/cni/net.d", "/sys/fs/bpf",
            "/var/log/calico/cni"},
           {"/opt", "/home", "/etc", "/var/lib/weave", "/var/lib/dbus", "/opt/cni"},
           {"/var/lib/kubelet", "/var/lib/kubelet/plugins/csi.hetzner.cloud", "/dev", "/dev/net/tun"},
           {"/var/log", "/var/lib/docker/containers", "/var/positions"},
           {"/var/lib/datadog-agent/logs", "/opt/datadog-agent/run", "/var/tmp/build"},
           {"/var/lib/netdata-k8s-child/var/lib/netdata", "/var/lib/trident/tracking",
            "/var/lib/rook/ceph/log"},
           {"/mnt", "/home/keys", "/var/lib/kubelet/plugins/blob.csi.azure.com"},
           {"/dev/bus/usb", "/dev/dri/renderD128", "/dev/kvm", "/dev/mapper/control", "/etc/agent"},
           {"/", "/proc", "/usr/local/nvidia", "/srv/app/control.sock"}})
    CHECK(data_of(paths, true) == Lines{});
  CHECK(data_of({"/var/lib/vector"}, true, {"/var/log"}) == Lines{});
  CHECK(data_of({"/var/run/docker.sock", "/var/log/app", "/etc/localtime", "/tmp/x"}, false) == Lines{});
  CHECK(data_of({"/var/lib/vector", "/var/addon/splunk/otel_pos", "/var/lib/seaweedfs-mount"}, true) ==
        Lines{});
  CHECK(diff::data_paths(Pod{.name = "helper-pod-create-pvc-1", .host_paths = {{"/opt/volumes"}}}) ==
        Lines{});
}

TEST_CASE(
    "S18: only the control plane's own static pods, and provisioners of local volumes, are passed over") {
  Pod pod{
      .ns = "kube-system", .name = "etcd-a", .node = "a", .mirror = true, .host_paths = {{"/var/lib/etcd"}}};
  CHECK(diff::data_paths(pod) == Lines{});
  pod.name = "etcd-events-a";
  CHECK(diff::data_paths(pod) == Lines{"/var/lib/etcd"});
  CHECK(diff::data_paths(Pod{.owner = Owner{"DaemonSet", "nfs-provisioner"}, .host_paths = {{"/srv"}}}) ==
        Lines{"/srv"});
}

TEST_CASE("S18: any other host path is data, also where it only looks like the system's") {
  const Lines paths{"/var/lib/longhorn",
                    "/var/lib/rook",
                    "/var/lib/etcd",
                    "/var/lib/kubelet-data",
                    "/var/logs",
                    "/data/kafka/logs",
                    "/mnt",
                    "/dev/nvme1n1",
                    "/usr/local/pgsql/data",
                    "/home/app",
                    "/var/lib/rancher/k3s/storage",
                    "/etcd",
                    "/dev/vg0/data",
                    "/dev/mapper/data",
                    "/run/media/disk",
                    "/var/lib/docker/volumes/db/_data",
                    "/opt/claudie"};
  CHECK(data_of(paths, true) == paths);
  const Lines of_applications{"/etc/pihole", "/etc/letsencrypt", "/usr/local/mysql",  "/usr/share/nginx/html",
                              "/tmp/mysql",  "/tmp/kafka-logs",  "/var/tmp/app/data", "/var/cache/backups"};
  CHECK(data_of(of_applications, false) == of_applications);
  CHECK(diff::data_paths({{.path = "/var/lib/db"}, {.path = "/var/log/pods", .container = 1}}, "DaemonSet") ==
        Lines{"/var/lib/db"});
  const Lines among_the_systems{"/opt", "/var/lib", "/etc/kubernetes/backup", "/home/kubernetes/share"};
  CHECK(data_of(among_the_systems, false) == among_the_systems);
  CHECK(diff::data_paths({{"/tmp"}, {"/tmp/uploads"}, {"/var/cache/registry"}, {"/var/log/app"}},
                         "StatefulSet") == Lines{"/tmp/uploads", "/var/cache/registry"});
  CHECK(diff::is_data_volume_path("/var/log/archive"));
  CHECK(data_of({"/var/log", "/var/lib/store"}, true) == Lines{"/var/lib/store"});
  CHECK(data_of({"/var/log/pods", "/opt/claudie/data"}, true) == Lines{"/opt/claudie/data"});
  CHECK(data_of({"/var/log/pods", "/var/lib/fluentd"}, false) == Lines{"/var/lib/fluentd"});
  CHECK(diff::data_paths(std::vector<HostPath>{{"/dev/group/volume", true, true}}) ==
        Lines{"/dev/group/volume"});
}

TEST_CASE_FIXTURE(ClusterWithData,
                  "S18: a gate guards what it names, on the nodes where it has a pod to evict") {
  run("DaemonSet", "manager", {"a", "b"});
  for (auto& each : workloads().pods) each.host_paths = {{"/var/lib/store/replicas"}};
  volume("disk", Source::Local, keys::hostname, {"host-a"}).storage_class = "replicated";
  run("Engine", "engine", {"a"});
  policy.gates = {{.name = "store", .selector = {{.key = "app", .values = {"engine", "manager"}}}}};
  policy.gates[0].guards = {.paths = {"/var/lib/store"}};
  CHECK(holders() == Lines{"a", "b"});
  policy.gates[0].guards.storage_classes = {"replicated"};
  CHECK(holders() == Lines{"b"});
  policy.gates[0].ns = "shop";
  CHECK(holders() == Lines{"b"});
  SUBCASE("not a folder that only begins alike") { policy.gates[0].guards.paths = {"/var/lib/sto"}; }
  SUBCASE("nor what another namespace writes there") { pod("manager-0").ns = "other"; }
  CHECK(holders() == Lines{"a", "b"});
}

TEST_CASE_FIXTURE(ClusterWithData, "a pod whose local volume is pinned by a label needs no other node") {
  node("a").metadata.labels["disk"] = "one";
  volume("data", Source::Local, "disk", {"one"});
  run("StatefulSet", "db", {"a"});
  pod("db-0").claims = {"data"};
  const auto view = snapshot();
  CHECK(diff::placement_risks(view, diff::present_candidates(view)).empty());
}

TEST_CASE_FIXTURE(ClusterWithData, "S18: to accept one piece of data leaves the others as a blocker") {
  pin("logs", keys::hostname, {"host-a"});
  pin("orders", keys::hostname, {"host-a"});
  pin("users", keys::hostname, {"host-b"});
  policy.accept_risks = {"LocalDataLoss/PersistentVolumeClaim/shop/logs", "NowhereToGo/Node/a"};
  CHECK(verdict("LocalDataLoss") == "blocker,warning");
  const auto blocker = risks("LocalDataLoss").front();
  CHECK(blocker.objects ==
        Lines{"Node a", "PersistentVolume pv-orders", "PersistentVolumeClaim shop/orders"});
  SUBCASE("the remedy's line") { paste(blocker); }
  SUBCASE("the node") { policy.accept_risks = {"LocalDataLoss/Node/a"}; }
  CHECK(risk("LocalDataLoss").waiver == Waiver::Accepted);
  CHECK(holders() == Lines{"b"});
}

TEST_CASE_FIXTURE(ClusterWithData, "the line in each remedy accepts that risk, and no other of its name") {
  policy.known_risks = {{.name = "Hangs"}};
  const std::vector<std::pair<std::string, Lines>> cases{
      {"BudgetNeverAllows", {"PodDisruptionBudget shop/db", "StatefulSet shop/db"}},
      {"BudgetsOverlap",
       {"Deployment shop/web", "PodDisruptionBudget shop/one", "PodDisruptionBudget shop/two"}},
      {"UnmanagedPod", {"Pod shop/debug"}},
      {"NowhereToGo", {"Deployment shop/web"}},
      {"ArchitectureChange", {"Deployment shop/api", "Deployment shop/web"}},
      {"RemovedApi", {"API flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"}},
      {"LastComputeNode", {"Cluster prod"}},
      {"Hangs", {"Version v1.34.3"}}};
  for (const auto& [name, objects] : cases) {
    const Risk found{.name = name, .objects = objects};
    CAPTURE(found.name);
    REQUIRE(judged(found).severity == Severity::Blocker);
    paste(judged(found));
    CHECK(judged(found).waiver == Waiver::Accepted);
    auto other = found;
    for (auto& object : other.objects) object += "2";
    CHECK(judged(other).severity == Severity::Blocker);
  }
  const Risk wider{.name = "ArchitectureChange", .objects = {"Deployment shop/new", "Deployment shop/web"}};
  CHECK(judged(wider).remedy.ends_with("[ArchitectureChange/Deployment/shop/new]"));
  policy.accept_risks = {"VersionSkew/Node/a"};
  CHECK(judged({.name = "VersionSkew", .objects = {"Node a"}}).severity == Severity::Blocker);
}

}  // namespace
}  // namespace repool::test
