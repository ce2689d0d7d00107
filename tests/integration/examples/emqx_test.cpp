// EMQX itself does not run here. The stand-in answers as the load_rebalance API of EMQX 5 is written to.
#include <nlohmann/json.hpp>

#include <mutex>
#include <utility>

#include "tests/integration/examples/example_gates.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

class EmqxNode {
 public:
  explicit EmqxNode(const std::string& pod)
      : name_("emqx@" + pod + ".emqx-headless.emqx.svc.cluster.local") {}

  std::string url() const { return server_.url(); }

  // `process` is "evacuation" or "rebalance".
  void enter(const std::string& process, const std::string& state) {
    const std::lock_guard lock(mutex_);
    process_ = process;
    state_ = state;
  }

 private:
  struct Reply {
    int status = 200;
    nlohmann::json body = nlohmann::json::object();
  };

  static Reply failure(int status, const std::string& code, const std::string& message) {
    return {status, {{"code", code}, {"message", message}}};
  }

  Reply refusal(const std::string& reason) const {
    return failure(400, "BAD_REQUEST", "error on node '" + name_ + "': " + reason);
  }

  static bool are_evacuation_options(const nlohmann::json& options) {
    if (!options.is_object()) return false;
    for (const auto& [key, value] : options.items()) {
      const bool rate = key == "conn_evict_rate" || key == "sess_evict_rate";
      const bool wait = key == "wait_health_check" || key == "wait_takeover";
      if (!(rate && value.is_number_unsigned() && value > 0) && !(wait && value.is_string())) return false;
    }
    return true;
  }

  Reply start(const Received& request) {
    if (request.header("content-type") != "application/json" ||
        !are_evacuation_options(nlohmann::json::parse(request.body, nullptr, false)))
      return failure(400, "BAD_REQUEST", "the body does not fit the schema");
    if (process_ == "evacuation") return refusal("already_started");
    if (process_ == "rebalance") return refusal("eviction_agent_busy");
    process_ = "evacuation";
    state_ = "waiting_health_check";
    return {};
  }

  Reply stop() {
    if (process_ != "evacuation") return refusal("not_started");
    process_.clear();
    return {};
  }

  Reply route(const Received& request) {
    const std::lock_guard lock(mutex_);
    const auto is = [&](const std::string& method, const std::string& path) {
      return request.method == method && request.path() == "/api/v5/load_rebalance/" + path;
    };
    if (is("GET", "availability_check"))
      return process_.empty() ? Reply{} : failure(503, "NODE_EVACUATING", "Node Evacuating");
    if (request.header("authorization") != "Basic a2V5OnNlY3JldA==")  // key:secret
      return failure(401, "BAD_API_KEY_OR_SECRET", "Check api_key/api_secret");
    if (is("POST", name_ + "/evacuation/start")) return start(request);
    if (is("POST", name_ + "/evacuation/stop")) return stop();
    if (!is("GET", "status")) return failure(404, "NOT_FOUND", "Node not found");
    if (process_.empty()) return {200, {{"status", "disabled"}}};
    return {200, {{"status", "enabled"}, {"process", process_}, {"state", state_}}};
  }

  std::string name_;
  std::mutex mutex_;
  std::string process_;
  std::string state_;
  HttpServer server_{[this](Exchange& exchange) {
    const auto reply = route(exchange.request());
    exchange.reply(reply.status, reply.body.dump(), {"Content-Type: application/json"});
  }};
};

struct EmqxExample {
  EmqxExample() {
    pod.ns = "emqx";
    pod.name = "emqx-2";
    pod.labels = {{"app.kubernetes.io/instance", "emqx"}};
    if (example_cluster().exists("/api/v1/namespaces/emqx")) return;
    create_namespace("emqx");
    example_cluster().post("/api/v1/namespaces/emqx/secrets",
                           {{"metadata", {{"name", "emqx-api-key"}}},
                            {"stringData", {{"username", "key"}, {"password", "secret"}}}});
  }

  // The sandbox's kubelets forward no ports, so the call goes to the stand-in by URL.
  std::string ask(std::optional<GateCall> call) const {
    auto& http = std::get<HttpCall>(call.value().what);
    CHECK(std::exchange(http.port, 0) == 18083);
    http.url = node.url() + std::exchange(http.path, "/");
    return answer_to(call.value(), pod);
  }

  Gate gate = example_gate("emqx", "emqx");
  EmqxNode node{"emqx-2"};
  Pod pod;
};

TEST_CASE_FIXTURE(EmqxExample, "EMQX's gate evacuates the node, and opens only once it is prohibiting") {
  CHECK(covers(gate, pod));
  CHECK(ask(gate.until) != "yes");
  CHECK(ask(gate.start) == "yes");
  CHECK(ask(gate.start) == "yes");
  CHECK(ask(gate.until) == Naming{"no:", "waiting_health_check"});
  for (const std::string state : {"evicting_conns", "waiting_takeover", "evicting_sessions"}) {
    node.enter("evacuation", state);
    CHECK(ask(gate.until) == Containing{"no: "});
  }
  node.enter("evacuation", "prohibiting");
  CHECK(ask(gate.until) == "yes");
}

TEST_CASE_FIXTURE(EmqxExample, "EMQX's gate stops an evacuation that goes on, and is content if none does") {
  node.enter("evacuation", "prohibiting");
  CHECK(ask(gate.settled) == Naming{"HTTP 503"});
  CHECK(ask(gate.finish) == "yes");
  CHECK(ask(gate.settled) == "yes");
  CHECK(ask(gate.finish) == "yes");
}

TEST_CASE_FIXTURE(EmqxExample, "EMQX's gate takes neither a busy node nor a wrong node name for success") {
  node.enter("rebalance", "evicting_conns");
  CHECK(ask(gate.start) == Naming{"HTTP 400"});
  pod.name = "emqx-0";
  CHECK(ask(gate.start) == Naming{"HTTP 404"});
  CHECK(ask(gate.finish) == Naming{"HTTP 404"});
}

}  // namespace
}  // namespace repool::test
