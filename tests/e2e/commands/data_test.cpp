#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "sandbox/kubelet/annotations.hpp"
#include "tests/e2e/commands/schemas.hpp"
#include "tests/e2e/commands/storage.hpp"

namespace repool::test {
namespace {

// The blockers in the plan of the newest commit.
std::vector<nlohmann::json> planned_blockers(const Project& project) {
  const auto result = project.run({"plan", "-o", "json"});
  const auto plan = checked_json(result.output, "plan");
  std::vector<nlohmann::json> blockers;
  for (const auto& risk : plan.at("clusters").at(0).at("risks")) {
    if (risk.at("severity") == "blocker") blockers.push_back(risk);
  }
  CHECK(result.exit_code == (blockers.empty() ? 0 : 3));
  return blockers;
}

// By node.
std::map<std::string, nlohmann::json> planned_losses(const Project& project) {
  std::map<std::string, nlohmann::json> losses;
  for (const auto& risk : planned_blockers(project)) {
    if (risk.at("name") == "LocalDataLoss") losses[risk.at("nodes").at(0)] = risk;
  }
  return losses;
}

// Only the message has the paths, and the kind of data.
void check_loss(const nlohmann::json& risk, const std::string& object, const Naming& names) {
  INFO(object, " in ", risk.dump());
  CHECK(std::ranges::count(risk.at("objects").get<Lines>(), object) == 1);
  CHECK(risk.at("message").get<std::string>() == names);
}

// The lines that the remedies print, as one.
std::string pasted_acceptances(const Project& project) {
  const std::string lead = "acceptRisks: [";
  Lines entries;
  for (const auto& risk : planned_blockers(project)) {
    const std::string remedy = risk.at("remedy");
    REQUIRE(remedy == Containing{lead});
    const auto start = remedy.find(lead) + lead.size();
    entries.push_back(remedy.substr(start, remedy.size() - start - 1));
  }
  return lead + join(entries, ", ") + "]";
}

// What an ordinary cluster has on its nodes.
void add_what_is_no_data(ClusterApi& api, const std::string& node) {
  add_writer(api, {"DaemonSet", "logs", "", "hostPath: {path: /var/log}"});
  add_writer(api, {"DaemonSet", "network", "", "hostPath: {path: /var/lib/calico}"});
  add_writer(api, {"Deployment", "builder", "", "hostPath: {path: /run/containerd/containerd.sock}"});
  add_writer(api, {"Deployment", "reader", "", "hostPath: {path: /srv/models}", true});
  add_suspended_writer(api, {"CronJob", "rotate", node, "hostPath: {path: /var/log}"});
  add_bound_volume(api, "shared", "nfs: {server: 192.0.2.9, path: /shared}");
  add_bound_volume(api, "zonal",
                   "csi: {driver: disk.example.com, volumeHandle: one}, " +
                       pinned_by("topology.kubernetes.io/region", "fsn1"));
  add_volume(api, "spare", "local: {path: /srv/spare}, " + pinned_by(keys::hostname, node));
  add_volume(api, "scratch", "local: {path: /srv/scratch}, " + pinned_by(keys::hostname, node));
  add_writer(api, {"Deployment", "cache", "",
                   "ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], "
                   "storageClassName: scratch, resources: {requests: {storage: 1Gi}}}}}"});
}

TEST_CASE("S18: each kind of data holds its machine until it is moved or accepted, and nothing else does") {
  Project project("data");
  project.push({{"old", 8}});
  project.reconcile();
  auto& api = project.api();
  Lines nodes{""};
  for (int ordinal = 1; ordinal <= 8; ++ordinal) nodes.push_back(project.node("old", ordinal));

  add_what_is_no_data(api, nodes[8]);
  project.set_label(nodes[1], "disks.example.com/id", "shelf-a");
  add_bound_volume(api, "by-label", "local: {path: /srv/a}, " + pinned_by("disks.example.com/id", "shelf-a"));
  add_bound_volume(api, "unpinned", "hostPath: {path: /srv/b}");
  add_writer(api, {"Deployment", "files", nodes[2], "persistentVolumeClaim: {claimName: unpinned}"});
  add_writer(api, {"StatefulSet", "db", nodes[3], "hostPath: {path: /opt/claudie/data}"});
  add_writer(api, {"Deployment", "disk", nodes[4], "hostPath: {path: /var/lib/store}"});
  api.patch("/apis/apps/v1/namespaces/default/deployments/disk", {{"spec", {{"replicas", 0}}}});
  add_bound_volume(api, "kept", "local: {path: /srv/c}, " + pinned_by(keys::hostname, nodes[5]));
  api.remove("/api/v1/namespaces/default/persistentvolumeclaims/kept");
  await_volume(api, "kept", "Released");
  api.patch(node_path(nodes[6]), {{"metadata", {{"annotations", {{sandbox::data_disk_annotation, "yes"}}}}}});
  add_suspended_writer(api, {"CronJob", "dump", nodes[7], "hostPath: {path: /var/backups}"});
  add_suspended_writer(api, {"Job", "export", nodes[7], "hostPath: {path: /srv/export}"});

  project.push({{"old", 8}}, "", {.version = "1.34.4"});
  REQUIRE(eventually([&] { return planned_losses(project).size() == 7; }));
  CHECK(project.run({"plan"}).output == Containing{"upgrade: InPlace"});
  CHECK(project.run({"reconcile"}).exit_code == 3);
  CHECK(project.machines().size() == 9);

  project.push({{"new", 2}});
  auto losses = planned_losses(project);
  const auto check_host_path = [&](std::size_t ordinal, const std::string& path, const std::string& writer) {
    check_loss(losses[nodes[ordinal]], writer, Naming{path + " of " + writer});
  };
  check_loss(losses[nodes[1]], "PersistentVolumeClaim default/by-label", Naming{"default/by-label"});
  check_loss(losses[nodes[2]], "PersistentVolumeClaim default/unpinned", Naming{"default/unpinned"});
  check_host_path(3, "/opt/claudie/data", "StatefulSet default/db");
  check_host_path(4, "/var/lib/store", "Deployment default/disk");
  check_loss(losses[nodes[5]], "PersistentVolume kept", Naming{"retained", "kept"});
  check_loss(losses[nodes[6]], "Node " + nodes[6], Naming{"data disk"});
  check_host_path(7, "/var/backups", "CronJob default/dump");
  check_host_path(7, "/srv/export", "Job default/export");
  CHECK_FALSE(losses.contains(nodes[8]));
  CHECK(has_line(project.run({"plan"}).output, Naming{"Refused", "new nodes"}));

  CHECK(project.run({"reconcile"}).exit_code == 3);
  CHECK(project.status()["phase"] == "Refused");
  CHECK(project.machines().size() == 11);
  CHECK(std::ranges::none_of(project.machines(),
                             [&](const std::string& node) { return project.is_cordoned(node); }));

  CHECK(has_line(project.run({"plan"}).output, Naming{"CapacityLoss", "pool old", "new"}));

  const nlohmann::json moved{{"nodeSelector", {{keys::hostname, project.node("new", 1)}}}};
  api.patch("/apis/apps/v1/namespaces/default/statefulsets/db",
            {{"spec", {{"template", {{"spec", moved}}}}}});
  REQUIRE(eventually([&] { return !planned_losses(project).contains(nodes[3]); }));
  project.push({{"new", 2}}, pasted_acceptances(project));
  // The ephemeral volume holds no data, but its pod needs another before the machine goes (S37).
  const auto run = project.reconcile_until(Naming{"Deployment default/cache"});
  CHECK(std::ranges::count(project.machines(), nodes[8]) == 1);
  add_volume(api, "scratch-2",
             "local: {path: /srv/scratch}, " + pinned_by(keys::hostname, project.node("new", 1)));
  api.patch("/api/v1/persistentvolumes/scratch-2", {{"spec", {{"storageClassName", "scratch"}}}});
  CHECK(run->wait(2min) == 0);
  CHECK(api.count_ready("cache") == 1);
  CHECK(project.machines() ==
        Lines{project.node("control", 1), project.node("new", 1), project.node("new", 2)});
}

TEST_CASE("S18: replicated storage is replaced once the policy says which gate guards it") {
  Project project("guarded");
  project.push({{"old", 2}});
  project.reconcile();
  auto& api = project.api();
  add_bound_volume(api, "replicated", "csi: {driver: driver.longhorn.io, volumeHandle: one}");
  project.push({{"new", 2}});
  check_loss(planned_losses(project)[project.node("old", 2)], "PersistentVolume replicated",
             Naming{"replica", "replicated"});
  add_writer(api, {"DaemonSet", "manager", "", "hostPath: {path: /var/lib/longhorn}"});
  for (const int ordinal : {1, 2})
    api.create_pod({.name = "engine-" + std::to_string(ordinal), .node = project.node("old", ordinal)});
  for (const std::string pod : {"engine-1", "engine-2"})
    api.patch(pod_path(pod), {{"metadata", {{"labels", {{"app", "engine"}}}}}});
  api.wait_ready("engine", 2);
  api.wait_ready("manager", 2);

  const std::string policy = "drain: {allowUnmanagedPods: true}";
  project.push({{"new", 2}}, policy);
  CHECK(planned_losses(project).size() == 2);
  project.push({{"new", 2}},
               policy + ", " + add_open_gate(api, "engine", "guards: {paths: [/var/lib/longhorn]}"));
  project.reconcile();
  CHECK(project.machines() ==
        Lines{project.node("control", 1), project.node("new", 1), project.node("new", 2)});
  CHECK(project.status()["acceptedRisks"].empty());
}

}  // namespace
}  // namespace repool::test
