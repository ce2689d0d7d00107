// The calls that gates and checks make. docs/reference/gate-calls.md says what is yes, no and an error.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <stop_token>
#include <string>

#include "kube/client/client.hpp"
#include "kube/client/websocket.hpp"
#include "model/check.hpp"
#include "model/placeholders.hpp"

namespace repool::kube {

struct CallContext {
  Client& client;
  const Pod& pod;
  Placeholders values;
  Duration timeout;
  std::stop_token stop;  // Also requested when the timeout has passed.
};

// These throw for an error. Their texts are yet to be made fit to show.
GateAnswer ask(const ExecCall& exec, const CallContext& context);
GateAnswer ask(const HttpCall& call, const CallContext& context);
GateAnswer ask(const ObjectCall& call, const CallContext& context);

GateAnswer ask(const PrometheusCheck& check, const CallContext& context);
GateAnswer ask(const AlertmanagerCheck& check, const CallContext& context);

// Any status is an answer.
http::Response send_http(const HttpCall& call, const CallContext& context);
// Throws for a redirect or a refused login, which say nothing about what was asked.
void require_admitted(const http::Response& response);

struct ServiceBackend {
  Pod pod;
  int port = 0;
};
// One of the Ready pods behind this port of a Service. Throws if there is none.
ServiceBackend find_backend(const std::string& ns, const std::string& service, int port, Client& client,
                            const std::stop_token& stop);

inline GateAnswer yes_or_no(bool yes, std::string text) {
  return {.verdict = yes ? GateAnswer::Verdict::Yes : GateAnswer::Verdict::No, .text = std::move(text)};
}

// Throws unless the pod of that name still has its UID. Exec and port-forward go by name alone, so this is
// asked before them, and again before a yes is believed.
nlohmann::json read_asked_pod(const CallContext& context);
// `subresource` has its query, as "portforward?ports=80".
WebSocket open_pod_stream(const std::string& subresource, const CallContext& context);

}  // namespace repool::kube
