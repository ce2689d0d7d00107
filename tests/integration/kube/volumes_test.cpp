#include <fmt/format.h>

#include "kube/api_cluster.hpp"
#include "model/text.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

// The Node "n" has the hostname "host".
struct ScriptedStorage {
  Lines read() {
    auto node = api_object("n", "5", R"({"metadata": {"labels": {"kubernetes.io/hostname": "host"}}})");
    for (const auto& name : reported) node["status"]["volumesAttached"].push_back({{"name", name}});
    api.on("GET /api/v1/nodes/n", {answer(200, node)});
    if (!node_exists) api.on("GET /api/v1/nodes/n", {answer_not_found("nodes", "n")});
    api.on("GET /apis/storage.k8s.io/v1/volumeattachments", {answer_list("5", attachments)});
    api.on("GET /api/v1/persistentvolumes", {answer_list("5", volumes)});
    Lines lines;
    for (const auto& volume : cluster->read_attached_volumes("n"))
      lines.push_back(fmt::format("{} ({})", volume.name, volume.claim));
    return lines;
  }

  void add_volume(const std::string& name, const std::string& spec, const std::string& phase = "Bound") {
    auto volume = api_object(name, "1", R"({"spec": )" + spec + "}");
    volume["spec"]["claimRef"] = {{"namespace", "ns"}, {"name", "for-" + name}};
    volume["status"]["phase"] = phase;
    volumes.push_back(volume);
  }

  void add_attachment(const std::string& name, const std::string& volume, const std::string& node = "n") {
    attachments.push_back(api_object(name, "1"));
    attachments.back()["spec"] = {{"nodeName", node}, {"source", {{"persistentVolumeName", volume}}}};
  }

  PersistentVolume read_volume(const std::string& spec, const std::string& phase = "Bound",
                               const std::string& more = "{}") {
    volumes.clear();
    add_volume("disk", spec, phase);
    volumes.back().merge_patch(json::parse(more));
    api.on("GET /api/v1/persistentvolumes", {answer_list("5", volumes)});
    api.on("GET /api/v1/persistentvolumeclaims", {answer_text(403, "forbidden")});
    return cluster->read_persistent_volumes().at(0);
  }

  bool is_pinned(const std::string& terms) {
    const auto volume =
        read_volume(R"({"nodeAffinity": {"required": {"nodeSelectorTerms": [)" + terms + "]}}}");
    return is_pinned_to(volume.affinity, {.name = "n", .metadata = {.labels = {{keys::hostname, "host"}}}});
  }

  ScriptedApi api;
  std::shared_ptr<apply::Cluster> cluster = kube::open_cluster(api.connection(), {}, without_retries());
  bool node_exists = true;
  Lines reported;
  std::vector<json> attachments;
  std::vector<json> volumes;
};

std::string csi_spec(const std::string& handle) {
  return json{{"csi", {{"driver", "disk.example"}, {"volumeHandle", handle}}}}.dump();
}

std::string affinity_term(const std::string& key, const Lines& values, const std::string& op = "In") {
  const json requirement{{"key", key}, {"operator", op}, {"values", values}};
  return json{{key == "metadata.name" ? "matchFields" : "matchExpressions", json::array({requirement})}}
      .dump();
}

TEST_CASE_FIXTURE(ScriptedStorage,
                  "S18: a volume is attached while either the Node or a VolumeAttachment says so") {
  for (const std::string name : {"both", "by-node", "by-object", "elsewhere"})
    add_volume(name, csi_spec("id/" + name));
  add_volume("released", csi_spec("id/by-node"), "Released");
  reported = {"kubernetes.io/csi/disk.example^id/both", "kubernetes.io/csi/disk.example^id/by-node",
              "kubernetes.io/iscsi/unknown"};
  add_attachment("1", "both");
  add_attachment("2", "by-object");
  add_attachment("3", "elsewhere", "other");
  CHECK(read() == Lines{"both (ns/for-both)", "by-node (ns/for-by-node)", "by-object (ns/for-by-object)",
                        "kubernetes.io/iscsi/unknown ()"});

  node_exists = false;
  CHECK(read() == Lines{"both (ns/for-both)", "by-object (ns/for-by-object)"});
  attachments.clear();
  CHECK(read().empty());
}

TEST_CASE_FIXTURE(ScriptedStorage,
                  "an in-tree volume that a CSI driver serves is one volume, with its claim") {
  add_volume("old", R"({"awsElasticBlockStore": {"volumeID": "aws://zone/vol-1"}})");
  reported = {"kubernetes.io/csi/ebs.csi.aws.com^vol-1"};
  add_attachment("csi-" + sha256("vol-1"
                                 "ebs.csi.aws.com"
                                 "n"),
                 "old");
  CHECK(read() == Lines{"old (ns/for-old)"});
}

TEST_CASE_FIXTURE(ScriptedStorage, "S18: a volume is pinned if its affinity names one node alone") {
  const std::string hostname = "kubernetes.io/hostname";
  const auto here = affinity_term(hostname, {"host"});
  CHECK(is_pinned(here));
  CHECK(is_pinned(affinity_term("metadata.name", {"n"})));
  CHECK(is_pinned(affinity_term("topology.topolvm.io/node", {"n"})));
  CHECK(is_pinned(affinity_term("openebs.io/nodename", {"host"})));
  CHECK(is_pinned(here + ", {}, " + affinity_term("metadata.name", {"n"})));

  CHECK_FALSE(is_pinned(""));
  CHECK_FALSE(is_pinned(affinity_term(hostname, {"n"})));
  CHECK_FALSE(is_pinned(affinity_term(hostname, {"host", "other"})));
  CHECK_FALSE(is_pinned(affinity_term(hostname, {"host"}, "NotIn")));
  CHECK_FALSE(is_pinned(affinity_term("topology.kubernetes.io/zone", {"a"})));
  CHECK_FALSE(is_pinned(affinity_term(hostname, {"other"}) + "," + here));
}

TEST_CASE_FIXTURE(ScriptedStorage, "a volume is read with its source, its path and its class") {
  using Source = PersistentVolume::Source;
  CHECK((read_volume(R"({"local": {"path": "/srv//disk/"}, "storageClassName": "fast"})") ==
         PersistentVolume{.name = "disk",
                          .claim = "ns/for-disk",
                          .source = Source::Local,
                          .path = "/srv/disk",
                          .storage_class = "fast",
                          .uid = "uid-disk"}));
  CHECK(read_volume(R"({"hostPath": {"path": "/srv/a"}})").source == Source::HostPath);
  CHECK(read_volume(R"({"nfs": {"path": "/srv/a"}})").source == Source::Network);
  CHECK(read_volume(csi_spec("1")).source == Source::Driver);
}

TEST_CASE_FIXTURE(ScriptedStorage,
                  "S18: a volume is retained if it has had a claim, and is not to be deleted") {
  using State = PersistentVolume::State;
  const std::string retain = R"({"persistentVolumeReclaimPolicy": "Retain"})";
  const std::string remove = R"({"persistentVolumeReclaimPolicy": "Delete"})";
  CHECK(read_volume(remove).state == State::Bound);
  CHECK(read_volume(retain, "Released").state == State::Retained);
  CHECK(read_volume(remove, "Released").state == State::Unused);
  CHECK(read_volume(retain, "Available").state == State::Retained);
  CHECK(read_volume(retain, "Available", R"({"spec": {"claimRef": null}})").state == State::Unused);
  CHECK(read_volume(retain, "Available", R"({"spec": {"claimRef": null},
    "metadata": {"annotations": {"pv.kubernetes.io/bound-by-controller": "yes"}}})")
            .state == State::Retained);
}

TEST_CASE_FIXTURE(ScriptedStorage, "S18: volumes that cannot be read never read as none") {
  add_attachment("1", "disk");
  for (const std::string path :
       {"/api/v1/nodes/n", "/apis/storage.k8s.io/v1/volumeattachments", "/api/v1/persistentvolumes"}) {
    read();
    api.on("GET " + path, {answer_status(403, "Forbidden", "no right")});
    CHECK(failure_of([&] { cluster->read_attached_volumes("n"); }) ==
          Naming{api.server().url() + path, "no right"});
  }
  CHECK(failure_of([&] { cluster->read_persistent_volumes(); }) == Containing{"no right"});
}

}  // namespace
}  // namespace repool::test
