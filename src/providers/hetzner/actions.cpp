#include "providers/hetzner/actions.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "providers/hetzner/api_error.hpp"

namespace repool::hetzner {
namespace {

constexpr std::size_t actions_per_poll = 25;
// A server from a large snapshot takes many minutes.
constexpr Duration longest_action = 20min;

const Action* first_in_state(const std::vector<Action>& actions, Action::State state) {
  const auto found = std::ranges::find(actions, state, &Action::state);
  return found == actions.end() ? nullptr : &*found;
}

}  // namespace

Action parse_action(const Json& action) {
  const auto id = number_at(action, "id");
  if (!id) throw_malformed("an action has no ID");
  const auto status = text_at(action, "status");
  auto state = Action::State::Running;
  if (status == "success") state = Action::State::Succeeded;
  if (status == "error") state = Action::State::Failed;
  return {*id, text_at(action, "command"), state, text_at(action, "error/code")};
}

std::vector<Action> actions_in(const Json& answer) {
  std::vector<Action> actions;
  if (const auto& one = field(answer, "action"); !one.is_null()) actions.push_back(parse_action(one));
  for (const char* key : {"actions", "next_actions"}) {
    for (const auto& action : field(answer, key)) actions.push_back(parse_action(action));
  }
  return actions;
}

void ActionWatch::await(std::vector<Action> actions) {
  std::unique_lock lock(mutex_);
  const auto waiter = waiters_.insert(waiters_.end(), {std::move(actions)});
  try {
    while (true) {
      if (const auto* failed = first_in_state(waiter->actions, Action::State::Failed)) {
        throw ApiError::of_action(failed->command, failed->id, failed->error_code);
      }
      const auto* running = first_in_state(waiter->actions, Action::State::Running);
      if (running == nullptr) break;
      if (waiter->waited >= longest_action) {
        throw Unavailable("Hetzner's action " + std::to_string(running->id) + " has not ended after " +
                          format_duration(longest_action));
      }
      polling_ ? polled_.wait(lock) : poll(lock);
    }
  } catch (...) {
    waiters_.erase(waiter);
    throw;
  }
  waiters_.erase(waiter);
}

std::vector<Id> ActionWatch::running_ids() const {
  std::vector<Id> ids;
  for (const auto& waiter : waiters_) {
    for (const auto& action : waiter.actions) {
      if (action.state == Action::State::Running) ids.push_back(action.id);
    }
  }
  return ids;
}

// It holds the lock again when it returns or throws. After a failure another waiter takes over.
void ActionWatch::poll(std::unique_lock<std::mutex>& lock) {
  // A second more for each further request, which is what the rate limit gives back.
  const Duration pause = backoff(std::ranges::min_element(waiters_, {}, &Waiter::polls)->polls) +
                         1s * static_cast<int>(running_ids().size() / actions_per_poll);
  const auto unlocked = [&](const std::function<void()>& action) {
    polling_ = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      action();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    polling_ = false;
    polled_.notify_all();
    if (failure) std::rethrow_exception(failure);
  };

  unlocked([&] { api_.rate_limiter().sleep(pause); });
  for (auto& waiter : waiters_) {
    ++waiter.polls;
    waiter.waited += pause;
  }
  const auto ids = running_ids();
  std::vector<Action> news;
  unlocked([&] { news = fetch(ids); });
  for (auto& waiter : waiters_) {
    for (auto& action : waiter.actions) {
      if (const auto found = std::ranges::find(news, action.id, &Action::id); found != news.end()) {
        action = *found;
      }
    }
  }
}

std::vector<Action> ActionWatch::fetch(const std::vector<Id>& ids) {
  std::vector<Action> news;
  for (std::size_t first = 0; first < ids.size(); first += actions_per_poll) {
    std::string path = "/actions";
    for (auto at = first; at < std::min(first + actions_per_poll, ids.size()); ++at) {
      path += (at == first ? "?id=" : "&id=") + std::to_string(ids[at]);
    }
    std::ranges::move(actions_in(api_.call("GET", path)), std::back_inserter(news));
  }
  return news;
}

}  // namespace repool::hetzner
