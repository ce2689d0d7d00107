#include "runtime/system_clock.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include "model/error.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("a wait ends for a wake that came before it, and for a stop") {
  std::stop_source stop;
  SystemClock clock(stop.get_token());
  const Time far = clock.now() + 1h;
  clock.wake();
  clock.wait_until(far);
  CHECK_FALSE(clock.stop_requested());
  const std::jthread stopper([&] { stop.request_stop(); });
  clock.wait_until(far);
  CHECK(clock.stop_requested());
}

TEST_CASE("tasks really run together, all of them, and then the first failure is thrown") {
  SystemClock clock({}, 3);
  std::latch all_three(3);
  std::atomic<int> ran = 0;
  std::vector<std::function<void()>> tasks(3, [&] { all_three.arrive_and_wait(); });
  tasks.emplace_back([] { throw Error("first"); });
  tasks.emplace_back([] { throw Error("second"); });
  tasks.insert(tasks.end(), 10, [&] { ++ran; });
  CHECK(error_of([&] { clock.run_together(tasks); }) == "first");
  CHECK(ran == 10);
}

}  // namespace repool::test
