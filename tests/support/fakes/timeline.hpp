// The simulated time and the record of calls that all in-memory ports share. It has one thread.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "apply/ports/clock.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

// Thrown through the code under test, which cannot catch it, to stand for kill -9.
struct Killed {};

// "prod-web-1a2b3c-2" as "web/2". Any other name as it is.
std::string alias(const std::string& node);

class Timeline : public apply::Clock {
 public:
  Time now() override { return now_; }
  void wait_until(Time deadline) override;
  bool stop_requested() override { return stop; }
  void run_together(const std::vector<std::function<void()>>& tasks) override;

  void after(Duration delay, std::function<void()> event) { events_.emplace(now_ + delay, std::move(event)); }
  // Lets time go by with no reconciler at work.
  void pass(Duration span);
  void wake() {
    woken_ = true;
    ++wakes;
  }

  // Wraps a port call, named as "destroy web/2", so that a test can step in on either side of its effect.
  template <typename Effect>
  auto call(const std::string& name, Effect effect) {
    announce(before_call, name);
    if constexpr (std::is_void_v<decltype(effect())>) {
      effect();
      announce(after_call, name);
    } else {
      auto result = effect();
      announce(after_call, name);
      return result;
    }
  }

  template <typename Effect>
  auto call(const std::string& verb, const std::string& node, Effect effect) {
    called_node = node;
    return call(verb + " " + alias(node), effect);
  }

  // Those of `effects` that start with one of these verbs.
  Lines did(const Lines& verbs) const;

  using Hook = std::function<void(const std::string& call)>;
  Hook before_call;
  Hook after_call;
  std::string called_node;  // The full name, since two nodes can have one alias.
  int wakes = 0;
  bool stop = false;
  bool killed = false;  // Until it is reset, no call has an effect.
  Lines effects;        // What really changed, in order.
  Lines violations;     // Broken safety promises.

 private:
  void announce(const Hook& hook, const std::string& name) const;
  void run_events(Time limit, bool until_woken);

  Time now_ = *parse_time("2030-01-01T00:00:00Z");
  std::multimap<Time, std::function<void()>> events_;
  bool woken_ = false;
};

}  // namespace repool::test
