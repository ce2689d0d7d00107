// The gates' adapter on a scripted server that has the pod shop/db-0.
#pragma once

#include "kube/gates/gates.hpp"
#include "tests/integration/kube/gate_streams.hpp"

namespace repool::test {

struct ScriptedGates {
  ScriptedGates() { api.on(pod_route, answer(200, pod)); }

  std::string ask(const decltype(GateCall::what)& what, Duration timeout = 90s) const {
    kube::Client client(connection, limits);
    return said(kube::open_gates(client, stop.get_token())->call({what, timeout}, subject));
  }

  const std::string pod_route = "GET /api/v1/namespaces/shop/pods/db-0";
  json pod = api_object("db-0", "1", R"({"spec": {"containers": [{"name": "first"}, {"name": "second"}]}})");
  apply::GateSubject subject{
      .pod = {.ns = "shop", .name = "db-0", .uid = "uid-db-0", .node = "n2.example", .address = "127.0.0.1"},
      .old_pod = "db-old",
      .old_node = "n1"};
  std::stop_source stop;
  ScriptedApi api;
  kube::Connection connection = api.connection();
  kube::Limits limits = without_retries();
};

}  // namespace repool::test
