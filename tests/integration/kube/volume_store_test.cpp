#include "kube/moves/volume_store.hpp"

#include "kube/moves/move_record.hpp"
#include "kube/volumes.hpp"
#include "model/error.hpp"
#include "tests/integration/kube/scripted_api.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

TEST_CASE("S40: on a real server, a claim keeps its identity while its volume is replaced") {
  const Sandbox sandbox;
  SandboxCluster real(sandbox, "moves", 0);
  const std::string volume_path = "/api/v1/persistentvolumes/data";
  const std::string claim_path = "/api/v1/namespaces/default/persistentvolumeclaims/data";
  auto object = json::parse(
      R"({"metadata": {"name": "data", "labels": {"topology.kubernetes.io/zone": "a", "team": "shop"},
      "annotations": {"pv.kubernetes.io/provisioned-by": "rancher.io/local-path"}},
    "spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/srv/data"},
      "persistentVolumeReclaimPolicy": "Delete"}})");
  object["spec"]["nodeAffinity"] = kube::affinity_for_host("old");
  real.post("/api/v1/persistentvolumes", object);
  real.post("/api/v1/namespaces/default/persistentvolumeclaims",
            json::parse(R"({"metadata": {"name": "data", "labels": {"app": "db"}},
    "spec": {"accessModes": ["ReadWriteOnce"], "volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}})"));
  const auto claim_is = [&](const char* phase) {
    return eventually([&] { return real.get(claim_path)["status"]["phase"] == phase; });
  };
  REQUIRE(claim_is("Bound"));
  const auto claim_uid = real.get(claim_path)["metadata"]["uid"];
  const auto list = [&] { return kube::list_persistent_volumes(real.client(), {}); };
  const auto listed = list().at(0);
  CHECK(listed.claim_labels == StringMap{{"app", "db"}});
  CHECK(listed.capacity == "1Gi");

  const auto store = kube::open_volumes(real.client(), {});
  MovedVolume volume{listed.name, listed.claim, listed.path, listed.uid};
  volume.object = store->read_volume(volume).object;
  VolumeMove move{.name = "repool-move-1",
                  .stage = MoveStage::LastCopy,
                  .source = {"old", "1"},
                  .target = {"new", "2"},
                  .volumes = {volume},
                  .mebibytes_per_second = 5};
  REQUIRE(store->write_move(move));
  CHECK_FALSE(store->write_move(move));
  store->remove_volume(volume);
  REQUIRE(claim_is("Lost"));

  // The record alone now shows the data, and outlasts its deletion.
  real.remove("/api/v1/persistentvolumes/" + move.name);
  REQUIRE(list().size() == 1);
  CHECK(list().at(0).state == PersistentVolume::State::Retained);
  CHECK(is_pinned_to(list().at(0).affinity,
                     {.name = "old", .metadata = {.labels = {{keys::hostname, "old"}}}}));
  auto stored = store->read_moves().at(0);
  move.resource_version = stored.resource_version;
  CHECK(stored == move);

  const char* selected_node = "volume.kubernetes.io/selected-node";
  real.patch(claim_path, {{"metadata", {{"annotations", {{selected_node, "old"}}}}}});
  store->create_copy(volume, move.name, {.name = "new"});
  CHECK(real.get(claim_path)["metadata"]["annotations"][selected_node] == "new");
  // Neither touches the copy, as a late call of another run must not.
  store->restore_volume(volume);
  store->remove_volume(volume);
  REQUIRE(eventually([&] { return store->read_volume(volume).is_bound; }));
  store->touch_claim(volume);
  REQUIRE(claim_is("Bound"));
  CHECK(store->read_volume(volume).moved_by == move.name);
  CHECK(real.get(claim_path)["metadata"]["uid"] == claim_uid);
  const auto copy = real.get(volume_path);
  CHECK(copy["spec"]["nodeAffinity"] == kube::affinity_for_host("new"));
  CHECK(copy["spec"]["persistentVolumeReclaimPolicy"] == "Delete");
  CHECK(copy["metadata"]["labels"] == json{{"team", "shop"}});

  volume.uid = store->read_volume(volume).uid;
  store->delete_claim(volume);
  REQUIRE(eventually([&] { return !store->read_volume(volume).claim_exists; }));
  CHECK(real.get(volume_path)["spec"]["persistentVolumeReclaimPolicy"] == "Retain");

  real.patch("/api/v1/persistentvolumes/" + move.name,
             {{"metadata", {{"annotations", {{kube::move_label, "{}"}}}}}});
  CHECK_THROWS_AS(store->read_moves(), Error);
  CHECK(list().at(1).state == PersistentVolume::State::Retained);
}

}  // namespace repool::test
