#include "tests/support/fakes/timeline.hpp"

#include <algorithm>

#include "model/machine.hpp"

namespace repool::test {

void Timeline::run_events(Time limit, bool until_woken) {
  while (!(until_woken && (woken_ || stop))) {
    if (events_.empty() || events_.begin()->first > limit) {
      now_ = std::max(now_, limit);
      return;
    }
    auto event = events_.extract(events_.begin());
    now_ = std::max(now_, event.key());
    event.mapped()();
  }
}

void Timeline::wait_until(Time deadline) {
  // A pass takes some time, so that even a loop that never waits reaches its deadline.
  pass(5ms);
  run_events(deadline, true);
  woken_ = false;
}

void Timeline::pass(Duration span) { run_events(now_ + span, false); }

void Timeline::run_together(const std::vector<std::function<void()>>& tasks) {
  std::exception_ptr first;
  for (const auto& task : tasks) {
    try {
      task();
    } catch (const std::exception&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

void Timeline::announce(const Hook& hook, const std::string& name) const {
  // A copy, since a hook may replace itself.
  if (const Hook current = hook) current(name);
  if (killed) throw Killed();
}

Lines Timeline::did(const Lines& verbs) const {
  Lines chosen;
  std::ranges::copy_if(effects, std::back_inserter(chosen), [&](const std::string& effect) {
    return std::ranges::count(verbs, effect.substr(0, effect.find(' '))) > 0;
  });
  return chosen;
}

std::string alias(const std::string& node) {
  const auto pool = node.find('-') + 1;
  const auto ordinal = node.rfind('-') + 1;
  if (ordinal < pool + name_hash_length + 3) return node;
  const auto pool_end = node.rfind('-', ordinal - 2);
  if (pool_end + name_hash_length + 2 != ordinal) return node;
  return node.substr(pool, pool_end - pool) + "/" + node.substr(ordinal);
}

}  // namespace repool::test
