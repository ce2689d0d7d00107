#include <fmt/format.h>

#include "kube/api_cluster.hpp"
#include "model/text.hpp"
#include "tests/kube/scripted_api.hpp"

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
    for (const auto& volume : cluster->read_volumes_on({.name = "n"})) {
      lines.push_back(fmt::format("{} ({}){}{}", volume.name, volume.claim,
                                  volume.attached ? " attached" : "", volume.local ? " local" : ""));
    }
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

  bool is_local(const std::string& terms, const std::string& phase = "Bound") {
    volumes.clear();
    add_volume("disk", R"({"nodeAffinity": {"required": {"nodeSelectorTerms": [)" + terms + "]}}}", phase);
    return read() == Lines{"disk (ns/for-disk) local"};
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
  CHECK(read() == Lines{"both (ns/for-both) attached", "by-node (ns/for-by-node) attached",
                        "by-object (ns/for-by-object) attached", "kubernetes.io/iscsi/unknown () attached"});

  node_exists = false;
  CHECK(read() == Lines{"both (ns/for-both) attached", "by-object (ns/for-by-object) attached"});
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
  CHECK(read() == Lines{"old (ns/for-old) attached"});
}

TEST_CASE_FIXTURE(ScriptedStorage, "S18: a volume is local if it is bound and no other node can have it") {
  const std::string hostname = "kubernetes.io/hostname";
  const auto here = affinity_term(hostname, {"host"});
  CHECK(is_local(here));
  CHECK(is_local(affinity_term("metadata.name", {"n"})));
  CHECK(is_local(affinity_term("topology.topolvm.io/node", {"n"})));
  CHECK(is_local(affinity_term("openebs.io/nodename", {"host"})));
  CHECK(is_local(here + ", {}, " + affinity_term("metadata.name", {"n"})));

  CHECK_FALSE(is_local(here, "Available"));
  CHECK_FALSE(is_local(""));
  CHECK_FALSE(is_local(affinity_term(hostname, {"n"})));
  CHECK_FALSE(is_local(affinity_term(hostname, {"host", "other"})));
  CHECK_FALSE(is_local(affinity_term(hostname, {"host"}, "NotIn")));
  CHECK_FALSE(is_local(affinity_term("topology.kubernetes.io/zone", {"a"})));
  CHECK_FALSE(is_local(affinity_term(hostname, {"other"}) + "," + here));
}

TEST_CASE_FIXTURE(ScriptedStorage, "S18: volumes that cannot be read never read as none") {
  for (const std::string path :
       {"/api/v1/nodes/n", "/apis/storage.k8s.io/v1/volumeattachments", "/api/v1/persistentvolumes"}) {
    read();
    api.on("GET " + path, {answer_status(403, "Forbidden", "no right")});
    CHECK(failure_of([&] { cluster->read_volumes_on({.name = "n"}); }) == Containing{path + ": no right"});
  }
}

}  // namespace
}  // namespace repool::test
