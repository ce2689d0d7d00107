#include "kube/gates/gates.hpp"

#include <functional>
#include <thread>

#include "kube/gates/answer_text.hpp"
#include "kube/gates/call.hpp"
#include "kube/gates/state_store.hpp"
#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::kube {
namespace {

// One limit for all the requests of a call, their retries and the login's plugin.
class CallDeadline {
 public:
  CallDeadline(Duration limit, const std::stop_token& outer)
      : end_(std::chrono::steady_clock::now() + limit),
        forward_(outer, [this] { source_.request_stop(); }),
        timer_([this, limit](const std::stop_token& finished) {
          if (pause_unless_stopped(limit, finished)) source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }
  bool passed() const { return std::chrono::steady_clock::now() >= end_; }

 private:
  std::chrono::steady_clock::time_point end_;
  std::stop_source source_;
  std::stop_callback<std::function<void()>> forward_;
  std::jthread timer_;
};

struct HttpPart {
  HttpCall* operator()(PrometheusCheck& check) const { return &check.server; }
  HttpCall* operator()(AlertmanagerCheck& check) const { return &check.server; }
  HttpCall* operator()(HttpCall& call) const { return &call; }
  HttpCall* operator()(ObjectCall& /*call*/) const { return nullptr; }
};

class ApiGates final : public apply::Gates {
 public:
  ApiGates(Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) {}

  GateAnswer call(const GateCall& call, const apply::GateSubject& subject) override {
    return answer_of(call.timeout, [&](const std::stop_token& stop) {
      const auto& pod = subject.pod;
      const CallContext context{.client = client_,
                                .pod = pod,
                                .values = {.pod = pod.name,
                                           .ns = pod.ns,
                                           .node = pod.node,
                                           .ip = pod.address,
                                           .old_pod = subject.old_pod,
                                           .old_node = subject.old_node},
                                .timeout = call.timeout,
                                .stop = stop};
      return std::visit([&](const auto& what) { return ask(what, context); }, call.what);
    });
  }

  GateAnswer check(const Check& check) override {
    return answer_of(check.timeout, [&](const std::stop_token& stop) {
      auto call = check.what;
      ServiceBackend backend{{.ns = check.ns}};
      if (auto* http = std::visit(HttpPart(), call); http != nullptr && http->url.empty()) {
        backend = find_backend(check.ns, check.service, http->port, client_, stop);
        http->port = backend.port;
      }
      const CallContext context{
          .client = client_, .pod = backend.pod, .timeout = check.timeout, .stop = stop};
      return std::visit([&](const auto& what) { return ask(what, context); }, call);
    });
  }

  std::vector<GateState> read_gate_states() override { return list_gate_states(client_, stop_); }

  std::optional<GateState> write_gate_state(const GateState& gate_state) override {
    return store_gate_state(client_, gate_state, stop_);
  }

  bool delete_gate_state(const GateState& gate_state) override {
    return remove_gate_state(client_, gate_state, stop_);
  }

 private:
  using Question = std::function<GateAnswer(const std::stop_token&)>;

  GateAnswer answer_of(Duration timeout, const Question& question) {
    GateAnswer answer;
    try {
      answer = ask_in_time(timeout, question);
    } catch (const std::exception& error) {
      answer = {.verdict = GateAnswer::Verdict::Error, .text = without_passing_details(error.what())};
    }
    answer.text = answer_line(answer.text);
    return answer;
  }

  GateAnswer ask_in_time(Duration timeout, const Question& question) {
    const CallDeadline deadline(timeout, stop_);
    try {
      return question(deadline.token());
    } catch (const Unavailable&) {
      // Which request the time ran out in is chance, and must not change the text.
      if (stop_.stop_requested()) throw Unavailable("stopped");
      if (deadline.passed()) throw Unavailable("no answer within " + format_duration(timeout));
      throw;
    }
  }

  Client& client_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<apply::Gates> open_gates(Client& client, std::stop_token stop) {
  return std::make_unique<ApiGates>(client, std::move(stop));
}

}  // namespace repool::kube
