// Gates against a real API server, with only the rights that the manual gives.
#include <fmt/format.h>

#include <future>

#include "kube/api_cluster.hpp"
#include "kube/gates/gates.hpp"
#include "tests/integration/kube/gate_streams.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {
namespace {

const std::string config_maps = "/api/v1/namespaces/kube-system/configmaps";
const std::string volumes = "/apis/longhorn.io/v1beta2/namespaces/default/volumes";

kube::Connection gate_connection(SandboxCluster& real, const std::string& user) {
  auto connection = real.connection();
  connection.impersonation = {"Impersonate-User: " + user};
  return connection;
}

// Each Role of the manual is bound in the namespace that it is meant for.
void grant_gate_rights(SandboxCluster& real) {
  const auto manual = read_file(REPOOL_SOURCE_DIR "/docs/reference/gate-calls.md");
  auto start = manual.find("apiVersion: rbac");
  for (const char* ns : {"kube-system", "default"}) {
    const auto path = fmt::format("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/", ns);
    const auto end = std::min(manual.find("---", start), manual.find("```", start));
    const auto role = real.client().expect({.method = "POST",
                                            .path = path + "roles",
                                            .body = manual.substr(start, end - start),
                                            .content_type = "application/yaml"});
    auto binding = json::parse(R"({"metadata": {"name": "keeper"}, "roleRef": {"kind": "Role"},
                                   "subjects": [{"kind": "User", "name": "keeper"}]})");
    binding["roleRef"]["name"] = role["metadata"]["name"];
    real.post(path + "rolebindings", binding);
    start = manual.find("apiVersion: rbac", end);
  }
}

SandboxCluster& gate_cluster() {
  static Sandbox sandbox;
  static SandboxCluster real(sandbox, "gates", 1);
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    real.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json::parse(R"({
      "metadata": {"name": "volumes.longhorn.io"},
      "spec": {"group": "longhorn.io", "scope": "Namespaced", "names": {"kind": "Volume", "plural": "volumes"},
        "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": {"openAPIV3Schema": {
          "type": "object",
          "properties": {"status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}}}]}})"));
    grant_gate_rights(real);
    kube::Client client(gate_connection(real, "keeper"));
    for (const auto& path : {config_maps, volumes, std::string("/apis/longhorn.io/v1beta2")}) {
      REQUIRE(eventually([&] { return client.send({.path = path}).status == 200; }));
    }
  });
  return real;
}

struct RealGates {
  RealGates() {
    real.remove(config_maps + "?labelSelector=repool.dev%2Fgate");
    real.remove(volumes);
  }

  std::string ask(const decltype(GateCall::what)& what, const std::string& user = "keeper") {
    const auto other = kube::open_cluster(gate_connection(real, user), {}, {.page_size = 2});
    return said(other->gates().call({what, 90s}, subject));
  }

  void add_volume(const std::string& name, const std::string& state, const std::string& robustness) {
    real.post(volumes, {{"apiVersion", "longhorn.io/v1beta2"},
                        {"kind", "Volume"},
                        {"metadata", {{"name", name}, {"labels", {{"state", state}}}}},
                        {"status", {{"state", state}, {"robustness", robustness}}}});
  }

  void add_pod(const std::string& name, const std::string& node) {
    real.create_pod({.name = name, .node = node});
    subject.pod = {
        .ns = "default", .name = name, .uid = real.get(pod_path(name))["metadata"]["uid"], .node = node};
  }

  SandboxCluster& real = gate_cluster();
  std::shared_ptr<apply::Cluster> cluster =
      kube::open_cluster(gate_connection(real, "keeper"), {}, {.page_size = 2});
  apply::Gates& gates = cluster->gates();
  apply::GateSubject subject{.pod = {.ns = "default", .name = "pvc-1"}, .old_node = "gates-node-1"};
  ObjectCall healthy{.api_version = "longhorn.io/v1beta2",
                     .kind = "Volume",
                     .field = FieldTest{".status.robustness", {"healthy"}}};
};

TEST_CASE_FIXTURE(RealGates, "every field of a passage comes back from a real server") {
  const FieldTest test{".a[b={pod}]", {"x", ""}, {"é\n"}};
  const std::vector<GateCall> calls{
      {ExecCall{"db", {"sh", "", "\"\\"}}, 1500ms},
      {HttpCall{80, "/p", "https://u", "PUT", {{"A", "b"}}, "body", "login", {200, 404}, test, "begun"}, 2h},
      {ObjectCall{"g/v1", "Kind", "ns", "name", "a=b", test, true, FieldTest{".c"}, R"({"a":null})"}}};
  std::vector<GateState> gate_states{{.gate = "bare"}};
  for (const auto stage : {GateStage::Until, GateStage::Finish, GateStage::Settled}) {
    gate_states.push_back({fmt::format("full-{}", gate_states.size()),
                           "",
                           "shop",
                           "db-0",
                           "uid",
                           "n1",
                           Owner{"StatefulSet", "db", "owner-uid"},
                           {"p1", "p2"},
                           stage,
                           true,
                           calls.at(gate_states.size() - 1)});
  }
  for (auto& gate_state : gate_states) {
    const auto stored = gates.write_gate_state(gate_state).value();
    gate_state.resource_version = stored.resource_version;
    CHECK(stored == gate_state);
  }
  CHECK(gates.read_gate_states() == gate_states);
}

TEST_CASE_FIXTURE(RealGates, "of several that begin the same passage at once, one gets it") {
  std::vector<std::future<std::optional<GateState>>> rivals(6);
  for (auto& rival : rivals) {
    rival =
        std::async(std::launch::async, [&] { return gates.write_gate_state({.gate = "db", .pod = "db-0"}); });
  }
  CHECK(std::ranges::count_if(rivals, [](auto& rival) { return rival.get().has_value(); }) == 1);
}

TEST_CASE_FIXTURE(RealGates, "a passage is replaced or deleted only at the version that was read") {
  auto stale = gates.write_gate_state({.gate = "db"}).value();
  stale.stage = GateStage::Until;
  const auto current = gates.write_gate_state(stale).value();
  stale.stage = GateStage::Settled;
  CHECK_FALSE(gates.write_gate_state(stale));
  CHECK_FALSE(gates.delete_gate_state(stale));
  CHECK(failure_of([&] { gates.delete_gate_state({.gate = "db"}); }) == Naming{"db", "not read"});
  CHECK(gates.read_gate_states() == std::vector{current});

  CHECK(gates.delete_gate_state(current));
  CHECK(gates.delete_gate_state(current));
  CHECK_FALSE(gates.write_gate_state(current));
  CHECK(gates.read_gate_states().empty());
}

TEST_CASE_FIXTURE(RealGates, "S25: a passage's write takes effect once, though its first reply is lost") {
  bool lose_reply = false;
  std::mutex mutex;
  const HttpServer lossy([&](Exchange& exchange) {
    const auto& request = exchange.request();
    const auto response =
        real.client().send({.method = request.method, .path = request.target, .body = request.body});
    const std::lock_guard lock(mutex);
    if (request.method != "GET") lose_reply = !lose_reply;
    if (!lose_reply) exchange.reply(response.status, response.body);
  });
  kube::Client client({.server = lossy.url()}, brisk());
  const auto unlucky = kube::open_gates(client);
  auto gate_state = unlucky->write_gate_state({.gate = "db"}).value();
  gate_state.stage = GateStage::Until;
  gate_state = unlucky->write_gate_state(gate_state).value();
  CHECK(gates.read_gate_states() == std::vector{gate_state});
  CHECK(unlucky->delete_gate_state(gate_state));
  CHECK(gates.read_gate_states().empty());
  CHECK(lossy.requests().size() == 8);
}

TEST_CASE_FIXTURE(RealGates, "a passage that cannot be read is an error that says how to delete it") {
  const auto path = config_maps + "/repool-gate-db";
  gates.write_gate_state({.gate = "db", .finish = GateCall{ExecCall{}}});
  const auto sound = real.get(path)["data"];
  const auto error_with = [&](const char* key, const std::string& from, const std::string& to) {
    auto data = sound;
    std::string text = data[key];
    data[key] = text.replace(text.find(from), from.size(), to);
    real.patch(path, {{"data", data}});
    auto error = failure_of([&] { gates.read_gate_states(); });
    CHECK(error.ends_with("kubectl -n kube-system delete configmap repool-gate-db"));
    return error;
  };
  CHECK(error_with("format", "1", "2") == Naming{"newer", "format 2"});
  CHECK(error_with("format", "1", "") == Naming{"no format"});
  CHECK(error_with("passage", "{", "") == Naming{"JSON object"});
  CHECK(error_with("passage", "\"start\"", "\"later\"") == Naming{"\"stage\"", "malformed"});
  CHECK(error_with("passage", "\"podUid\"", "\"other\"") == Naming{"\"podUid\"", "missing"});
  CHECK(error_with("passage", "\"exec\"", "\"grpc\"") == Naming{"call", "kind"});
  CHECK(error_with("passage", "\"db\"", "\"mq\"") == Naming{"name", "label", "repool.dev/gate"});

  real.patch(path, {{"data", sound}, {"metadata", {{"labels", nullptr}}}});
  CHECK(failure_of([&] { gates.write_gate_state({.gate = "db"}); }) == Naming{"label", "repool.dev/gate"});
  real.remove(path);
}

TEST_CASE_FIXTURE(RealGates, "a field must hold for every custom object that is selected, on every page") {
  for (const char* name : {"pvc-1", "pvc-2"}) add_volume(name, "attached", "healthy");
  CHECK(ask(healthy) == Naming{"yes:", "Volume default/pvc-1", ".status.robustness", "healthy", "1 more"});
  add_volume("pvc-3", "detached", "unknown");
  for (const char* name : {"pvc-4", "pvc-5"}) add_volume(name, "rebuilding", "degraded");
  CHECK(ask(healthy) == Naming{"no:", "Volume default/pvc-3", ".status.robustness", "unknown", "2 more"});
  healthy.where = {".status.state", {}, {"detached"}};
  CHECK(ask(healthy) == Naming{"no:", "Volume default/pvc-4", ".status.robustness", "degraded", "1 more"});
  healthy.label_selector = "state in (attached, detached)";
  CHECK(ask(healthy).starts_with("yes: "));
  healthy.label_selector.clear();
  healthy.name = "{pod}";
  const auto by_name = ask(healthy);
  CHECK(by_name == Naming{"yes:", "Volume default/pvc-1", ".status.robustness", "healthy"});
  CHECK_FALSE(by_name == Naming{"more"});
}

TEST_CASE_FIXTURE(RealGates, "finding none is a yes only if that is allowed, and not finding out never is") {
  CHECK(ask(healthy) == Naming{"no:", "no Volume", "default"});
  healthy.name = "absent";
  CHECK(ask(healthy) == Naming{"no:", "Volume default/absent", "not exist"});
  healthy.may_be_none = true;
  CHECK(ask(healthy) == Naming{"yes:", "Volume default/absent", "not exist"});
  CHECK(ask(healthy, "stranger") == Naming{"error:", "HTTP 403"});
  healthy.name.clear();
  CHECK(ask(healthy) == Naming{"yes:", "no Volume", "default"});
  CHECK(ask(healthy, "stranger") == Containing{R"("stranger" cannot list resource "volumes")"});
  healthy.label_selector = "a in b";
  CHECK(ask(healthy) == Naming{"error:", "HTTP 400"});
  healthy.kind = "Volumes";
  CHECK(ask(healthy) == Naming{"error:", "kind Volumes", "longhorn.io/v1beta2"});
  healthy.api_version = "longhorn.io/v9";
  CHECK(ask(healthy) == Naming{"error:", "serve", "longhorn.io/v9"});
}

TEST_CASE_FIXTURE(RealGates, "a kind that has no namespaces is found too") {
  const auto admin = kube::open_gates(real.client());
  const ObjectCall ready{.api_version = "v1",
                         .kind = "Node",
                         .name = "{oldNode}",
                         .field = FieldTest{".status.conditions[type=Ready].status", {"True"}}};
  CHECK(said(admin->call({ready, 90s}, subject)) ==
        Naming{"yes:", "Node gates-node-1", ".status.conditions[type=Ready].status", "True"});
}

TEST_CASE_FIXTURE(RealGates, "a patch is merged and can be repeated, and a misspelt one is an error") {
  ObjectCall patch{.api_version = "longhorn.io/v1beta2",
                   .kind = "Volume",
                   .name = "{pod}",
                   .patch = R"({"metadata": {"labels": {"from": "{oldNode}"}}})"};
  CHECK(ask(patch) == Naming{"no:", "Volume default/pvc-1", "not exist"});
  add_volume("pvc-1", "attached", "healthy");
  for (int run = 0; run < 2; ++run) CHECK(ask(patch) == Naming{"yes:", "Volume default/pvc-1", "patched"});
  CHECK(real.get(volumes + "/pvc-1")["metadata"]["labels"] ==
        json{{"from", "gates-node-1"}, {"state", "attached"}});
  patch.patch = R"({"sepc": {"paused": true}})";
  CHECK(ask(patch) == Containing{R"(unknown field "sepc")"});
  patch.name.clear();
  CHECK(ask(patch) == Naming{"error:", "patch", "name", "where"});
}

TEST_CASE("a page that fails makes an error of a yes, and a Secret's fields are never read") {
  ScriptedApi api;
  api.on("GET /api/v1", answer(200, json::parse(R"({"resources": [
    {"name": "pods/status", "kind": "Pod"}, {"name": "pods", "kind": "Pod"}, {"name": "secrets", "kind": "Secret"}]})")));
  api.on("GET /api/v1/pods", {answer_list("1", {api_object("a", "1")}, "next"), answer_text(500, "broken")});
  kube::Client client(api.connection(), without_retries());
  const auto ask = [&](const ObjectCall& call) {
    return said(kube::open_gates(client)->call({call, 90s}, {}));
  };
  const Naming refusal{"error:", "Secret", "Git"};
  CHECK(ask({.api_version = "v1", .kind = "Secret", .field = FieldTest{".data.a"}}) == refusal);
  CHECK(ask({.api_version = "v1", .kind = "Secret", .where = FieldTest{".data.a"}}) == refusal);
  CHECK(api.server().requests().empty());
  CHECK(ask({.api_version = "v1", .kind = "Pod", .field = FieldTest{".metadata"}}) ==
        Naming{"error:", "broken", "HTTP 500"});
}

TEST_CASE_FIXTURE(RealGates, "a real server passes exec and port-forward on to the node's kubelet") {
  ScriptedApi kubelet;
  const auto url = kubelet.server().url();
  auto node = json::parse(R"({"metadata": {"name": "scripted"},
                              "status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}})");
  node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"] = std::stoi(url.substr(url.rfind(':') + 1));
  real.post("/api/v1/nodes", node);
  add_pod("asked", "scripted");
  const std::string container = real.get(pod_path("asked"))["spec"]["containers"][0]["name"];
  const auto exec = "GET /exec/default/asked/" + container;
  const ExecCall command{.command = {"test", "a b"}};

  kubelet.on(exec, {stream_frames(on_channel(2, "behind\n") + command_exit(3)),
                    stream_frames(command_exit(0)), stream_frames(frame(FrameStart::Close))});
  CHECK(ask(command) == "no: exit status 3: behind");
  CHECK(ask(command) == "yes: exit status 0");
  CHECK(ask(command) == Naming{"error:", "stream ended", "exit status"});
  CHECK(kubelet.calls(exec).at(0).target.ends_with("?command=test&command=a+b&error=1&output=1"));
  CHECK(ask(ExecCall{"absent", {"true"}}) == Containing{"container absent is not valid for pod asked"});

  real.post("/api/v1/namespaces/default/secrets",
            {{"metadata", {{"name", "emqx-api"}}}, {"stringData", {{"token", "workload-token"}}}});
  kubelet.on("GET /portForward/default/asked", serve_port([](const std::string& request) {
               return forwarded_answer(request.find("Bearer workload-token") == std::string::npos ? 401 : 200,
                                       "");
             }));
  CHECK(ask(HttpCall{.port = 8080, .secret = "emqx-api"}) == "yes: HTTP 200");
  CHECK(kubelet.calls("GET /portForward/default/asked").at(0).query("port") == "8080");
  real.remove(node_path("scripted"));
}

TEST_CASE_FIXTURE(RealGates,
                  "in the sandbox, which has no kubelet, a call to a pod is an error that says so") {
  add_pod("simulated", real.node_name(1));
  const Naming expected{"error:", "gates-node-1", "no kubelet"};
  CHECK(ask(ExecCall{.command = {"true"}}) == expected);
  CHECK(ask(HttpCall{.port = 8080}) == expected);
}

}  // namespace
}  // namespace repool::test
