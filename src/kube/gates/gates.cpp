#include "kube/gates/gates.hpp"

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

class ApiGates final : public apply::Gates {
 public:
  ApiGates(Client& client, std::stop_token stop) : client_(client), stop_(std::move(stop)) {}

  GateAnswer call(const GateCall& call, const apply::GateSubject& subject) override {
    GateAnswer answer;
    try {
      answer = ask_in_time(call, subject);
    } catch (const std::exception& error) {
      answer = {.verdict = GateAnswer::Verdict::Error, .text = without_passing_details(error.what())};
    }
    answer.text = answer_line(answer.text);
    return answer;
  }

  std::vector<GateState> read_gate_states() override { return list_gate_states(client_, stop_); }

  std::optional<GateState> write_gate_state(const GateState& gate_state) override {
    return store_gate_state(client_, gate_state, stop_);
  }

  bool delete_gate_state(const GateState& gate_state) override {
    return remove_gate_state(client_, gate_state, stop_);
  }

 private:
  GateAnswer ask_in_time(const GateCall& call, const apply::GateSubject& subject) {
    const CallDeadline deadline(call.timeout, stop_);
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
                              .stop = deadline.token()};
    try {
      return std::visit([&](const auto& what) { return ask(what, context); }, call.what);
    } catch (const Unavailable&) {
      // Which request the time ran out in is chance, and must not change the text.
      if (stop_.stop_requested()) throw Unavailable("stopped");
      if (deadline.passed()) throw Unavailable("no answer within " + format_duration(call.timeout));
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
