// Threads in simulated time. Each is a fiber, and they take turns in a fixed order.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "apply/ports/executor.hpp"
#include "tests/faults/simulation/fiber.hpp"
#include "tests/support/fakes/timeline.hpp"

namespace repool::test {

// All but `start` and `play` are for the fibers to call.
class FiberExecutor : public apply::Executor {
 public:
  explicit FiberExecutor(Timeline& timeline) : timeline_(timeline), clock_(*this) {}

  void start(std::function<void()> task) override;
  void wait_until(Time deadline) override;
  // Holds the calling fiber, as a call does that gets no answer.
  void hang(Duration span);
  apply::Clock& clock() { return clock_; }

  // Lets the fibers run until all have ended, or `span` is over.
  void play(Duration span);
  std::size_t threads() const { return actors_.size(); }

 private:
  struct Actor {
    std::unique_ptr<Fiber> fiber;
    Time wakes_at;
    std::function<bool()> wakes_if = [] { return false; };
    int wakes_seen = 0;
  };

  class ActorClock : public apply::Clock {
   public:
    explicit ActorClock(FiberExecutor& fibers) : fibers_(fibers) {}
    Time now() override { return fibers_.timeline_.now(); }
    void wait_until(Time deadline) override;
    bool stop_requested() override { return fibers_.timeline_.stop; }
    void run_together(const std::vector<std::function<void()>>& tasks) override {
      fibers_.timeline_.run_together(tasks);
    }

   private:
    FiberExecutor& fibers_;
  };

  void sleep(Time deadline, std::function<bool()> unless);

  Timeline& timeline_;
  ActorClock clock_;
  std::list<Actor> actors_;
  Actor* current_ = nullptr;
  bool has_news_ = false;
  bool told_of_stop_ = false;
};

}  // namespace repool::test
