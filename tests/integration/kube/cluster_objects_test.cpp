#include "kube/cluster_objects.hpp"

#include <fmt/format.h>

#include "model/text.hpp"
#include "tests/integration/kube/scripted_api.hpp"

namespace repool::test {
namespace {

struct ScriptedObjects {
  static constexpr const char* volumes = "GET /api/v1/persistentvolumes";
  static constexpr const char* schemas = "GET /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas";

  ScriptedObjects() {
    api.on("GET /version", {answer(200, {{"gitVersion", "v1.31.4-eks-2d5f260"}})});
    api.on("GET /readyz", {answer_text(200, "[+]ping ok\nreadyz check passed\n")});
    api.on("GET /metrics", {answer_text(200, "")});
    api.on(volumes, {answer_list("1", {})});
    api.on("GET /api/v1/persistentvolumeclaims", {answer_list("1", {})});
    api.on("GET /apis/batch/v1/cronjobs", {answer_list("1", {})});
    api.on("GET /apis/batch/v1/jobs", {answer_list("1", {})});
  }

  ClusterObjects read(bool with_api_uses = true) {
    return kube::read_cluster_objects(client, with_api_uses, {});
  }

  Lines uses() {
    Lines lines;
    for (const auto& use : read().api_uses) {
      lines.push_back(fmt::format("{} {} {}{} [{}]", use.api, use.resource, use.removed_in_minor,
                                  use.requested ? " requested" : "", join(use.users, "; ")));
    }
    return lines;
  }

  static json volume(const std::string& name, const std::string& more, const std::string& phase = "Bound") {
    auto object = api_object(name, "1", more);
    object["spec"]["claimRef"] = {{"namespace", "ns"}, {"name", "for-" + name}};
    object["status"]["phase"] = phase;
    return object;
  }

  // Each writer is a manager, a version and a year.
  static json schema(const std::string& name, const std::vector<Lines>& writers) {
    auto object = api_object(name, "1");
    for (const auto& writer : writers) {
      object["metadata"]["managedFields"].push_back(
          {{"manager", writer[0]},
           {"apiVersion", "flowcontrol.apiserver.k8s.io/" + writer[1]},
           {"time", writer[2] + "-01-01T00:00:00Z"}});
    }
    return object;
  }

  ScriptedApi api;
  kube::Client client{api.connection(), without_retries()};
};

TEST_CASE_FIXTURE(ScriptedObjects,
                  "fixtures have the server's version and certificate, on a second read too") {
  const auto first = read(false);
  CHECK(first.server.version == Version{1, 31, 4});
  CHECK(first.server.failed_checks.empty());
  CHECK(first.unread.empty());
  // The test authority issues for a day.
  REQUIRE(first.server.certificate_expires);
  CHECK(*first.server.certificate_expires > system_now());
  CHECK(*first.server.certificate_expires <= system_now() + 24h);
  CHECK(read(false) == first);
  CHECK(api.calls("GET /metrics").empty());
  CHECK(api.calls(schemas).empty());
}

TEST_CASE_FIXTURE(ScriptedObjects, "failed readiness checks are an answer, which is not asked for again") {
  api.on("GET /readyz", {answer_text(500,
                                     "[+]ping ok\n[-]etcd-readiness failed: reason withheld\n"
                                     "[-]etcd failed: reason withheld\nreadyz check failed\n")});
  kube::Client patient(api.connection(), brisk());
  CHECK(kube::read_cluster_objects(patient, false, {}).server.failed_checks ==
        Lines{"etcd", "etcd-readiness"});
  CHECK(api.calls("GET /readyz").size() == 1);
}

TEST_CASE_FIXTURE(ScriptedObjects, "fixtures have the volumes of all pages, by name") {
  const auto local = volume("z", R"({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [
    {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}]}}}})");
  api.on(volumes, {answer_list("1", {local, volume("free", "{}", "Released")}, "next"),
                   answer_list("1", {volume("a", "{}")})});
  const auto found = read().volumes;
  REQUIRE(found.size() == 3);
  CHECK(found[0] == PersistentVolume{.name = "a", .claim = "ns/for-a", .uid = "uid-a"});
  CHECK(found[1].state == PersistentVolume::State::Retained);
  CHECK(is_pinned_to(found[2].affinity, {.name = "n"}));
}

TEST_CASE_FIXTURE(ScriptedObjects,
                  "a volume's zone labels narrow its affinity, as they do for the scheduler") {
  const std::string beta = "failure-domain.beta.kubernetes.io/zone";
  const std::string zone = "topology.kubernetes.io/zone";
  auto zonal = volume("a", "{}");
  zonal["metadata"]["labels"][beta] = "north_1__south";
  auto both = zonal;
  both["metadata"]["name"] = "b";
  both["spec"]["nodeAffinity"] = json::parse(R"({"required": {"nodeSelectorTerms": [{},
    {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]}]}})");
  api.on(volumes, {answer_list("1", {zonal, both})});
  const auto found = read().volumes;
  const auto& affinity = found.at(0).affinity;
  CHECK(admits(affinity, "n", {{beta, "south"}}));
  CHECK(admits(affinity, "n", {{zone, "north_1"}}));
  CHECK(admits(affinity, "n", {}));
  CHECK_FALSE(admits(affinity, "n", {{zone, "west"}}));
  CHECK_FALSE(admits(affinity, "n", {{beta, "west"}, {zone, "south"}}));
  CHECK_FALSE(is_pinned_to(found[0].affinity, {.name = "south"}));

  CHECK(admits(found.at(1).affinity, "n", {{zone, "south"}}));
  CHECK_FALSE(admits(found[1].affinity, "n", {{zone, "west"}}));
  CHECK_FALSE(admits(found[1].affinity, "other", {{zone, "south"}}));
  CHECK(is_pinned_to(found[1].affinity, {.name = "n"}));
}

TEST_CASE_FIXTURE(ScriptedObjects, "requests for removed APIs are found in metrics that come in any pieces") {
  const auto sample = [](const char* group, const char* release, const char* resource, const char* part,
                         int value) {
    return fmt::format(R"(apiserver_requested_deprecated_apis{{group="{}",removed_release="{}",)"
                       R"(resource="{}",subresource="{}",version="v1beta1"}} {})",
                       group, release, resource, part, value);
  };
  const auto page =
      join({"# TYPE apiserver_requested_deprecated_apis gauge", std::string(3000, 'x'),
            sample("", "", "endpoints", "", 1), sample("b.io", "1.37", "idle", "", 0),
            sample("b.io", "1.37", "things", "", 1), sample("b.io", "1.37", "things", "status", 1),
            sample("a.io", "1.33", "last", "", 1)},
           "\n");
  api.on("GET /metrics", {[&](Exchange& exchange) {
           exchange.begin_stream();
           for (std::size_t at = 0; at < page.size(); at += 37) exchange.send_chunk(page.substr(at, 37));
           exchange.end_stream();
         }});
  CHECK(uses() == Lines{"a.io/v1beta1 last 33 requested []", "b.io/v1beta1 things 37 requested []"});
}

TEST_CASE_FIXTURE(ScriptedObjects,
                  "an object uses a removed API unless the control plane wrote it or its writer moved on") {
  api.on(schemas,
         {answer_list("1", {schema("tenants", {{"helm", "v1beta3", "2024"}, {"kubectl", "v1", "2025"}}),
                            schema("current", {{"helm", "v1", "2024"}}),
                            schema("migrated", {{"helm", "v1beta3", "2024"}, {"helm", "v1", "2025"}}),
                            schema("exempt",
                                   {{"api-priority-and-fairness-config-producer-v1", "v1beta3", "2024"}})})});
  const auto found = read().api_uses;
  REQUIRE(found.size() == 1);
  CHECK(found[0].api == "flowcontrol.apiserver.k8s.io/v1beta3");
  CHECK(found[0].resource == "flowschemas");
  CHECK(found[0].removed_in_minor == 32);
  CHECK_FALSE(found[0].requested);
  REQUIRE(found[0].users.size() == 1);
  CHECK(found[0].users[0] == Naming{"FlowSchema tenants", "helm"});
  CHECK(api.calls(schemas).at(0).header("accept") == Containing{"as=PartialObjectMetadataList"});
  CHECK(api.calls("GET /apis/discovery.k8s.io/v1/endpointslices").empty());
  for (const auto& request : api.server().requests()) {
    CHECK(request.method == "GET");
    CHECK_FALSE(request.target == Containing{"beta"});
  }
}

TEST_CASE_FIXTURE(ScriptedObjects, "fixtures that are forbidden are named, and the rest is read") {
  for (const auto* route : {"GET /readyz", "GET /metrics", volumes, schemas})
    api.on(route, {answer_status(403, "Forbidden", "no right")});
  const auto found = read();
  CHECK(found.server.version == Version{1, 31, 4});
  REQUIRE(found.unread.size() == 4);
  CHECK(found.unread[0] == Naming{"get /readyz", "forbidden"});
  CHECK(found.unread[1] == Naming{"PersistentVolumes", "list", "forbidden"});
  CHECK(found.unread[2] == Naming{"get /metrics", "forbidden"});
  CHECK(found.unread[3] == Naming{"flowschemas.flowcontrol.apiserver.k8s.io", "list", "forbidden"});
}

TEST_CASE("fixtures that fail in any other way never read as none") {
  for (const std::string route :
       {"GET /version", "GET /readyz", "GET /metrics", ScriptedObjects::volumes, ScriptedObjects::schemas}) {
    ScriptedObjects server;
    server.api.on(route, {answer_text(500, "overloaded")});
    CHECK(failure_of([&] { server.read(); }) ==
          Naming{server.api.server().url() + route.substr(4), "overloaded"});
  }
  ScriptedObjects server;
  server.api.on(ScriptedObjects::schemas, {answer_list("1", {}, "next"), answer_text(404, "gone")});
  CHECK(failure_of([&] { server.read(); }) == Naming{"HTTP 404"});
}

}  // namespace
}  // namespace repool::test
