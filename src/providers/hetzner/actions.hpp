// Waiting for what Hetzner does in the background.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "providers/hetzner/api.hpp"

namespace repool::hetzner {

struct Action {
  enum class State { Running, Succeeded, Failed };

  Id id = 0;
  std::string command;
  State state = State::Running;
  std::string error_code;
};

Action parse_action(const Json& action);
// Those under "action", "actions" and "next_actions".
std::vector<Action> actions_in(const Json& answer);

// One of the waiting threads polls for all, so that a hundred machines cost few more requests than one.
class ActionWatch {
 public:
  explicit ActionWatch(Api& api) : api_(api) {}

  // Returns once all have succeeded, and throws a ApiError as soon as one has failed.
  void await(std::vector<Action> actions);

 private:
  struct Waiter {
    std::vector<Action> actions;
    int polls = 0;
    Duration waited{};
  };

  std::vector<Id> running_ids() const;
  void poll(std::unique_lock<std::mutex>& lock);
  std::vector<Action> fetch(const std::vector<Id>& ids);

  Api& api_;
  std::mutex mutex_;
  std::condition_variable polled_;
  std::list<Waiter> waiters_;
  bool polling_ = false;
};

}  // namespace repool::hetzner
