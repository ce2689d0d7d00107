// A function that can be left and taken up again. It has a thread, but never runs beside its owner.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace repool::test {

class Fiber {
 public:
  // It begins at the first `resume`, and has to have ended before it is destroyed.
  explicit Fiber(std::function<void()> body) : body_(std::move(body)), thread_([this] { run(); }) {}
  ~Fiber() { thread_.join(); }

  // For the owner: runs it until it yields or ends.
  void resume() { hand_over(true); }
  // For the body.
  void yield() { hand_over(false); }
  bool has_ended() const { return ended_; }

 private:
  void hand_over(bool to_body) {
    set_turn(to_body);
    await_turn(!to_body);
  }

  void set_turn(bool of_body) {
    {
      const std::lock_guard lock(mutex_);
      is_bodys_turn_ = of_body;
    }
    turned_.notify_one();
  }

  void await_turn(bool of_body) {
    std::unique_lock lock(mutex_);
    turned_.wait(lock, [&] { return is_bodys_turn_ == of_body; });
  }

  void run() {
    await_turn(true);
    body_();
    ended_ = true;
    set_turn(false);
  }

  std::function<void()> body_;
  std::mutex mutex_;
  std::condition_variable turned_;
  bool is_bodys_turn_ = false;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace repool::test
