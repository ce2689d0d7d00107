#include "model/backoff.hpp"

#include <set>

#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("pauses grow to a limit, and are jittered") {
  Backoff backoff(100ms, 400ms);
  for (const auto ceiling : {100, 200, 400, 400}) {
    const auto pause = backoff.next().count();
    CHECK(pause >= ceiling / 2);
    CHECK(pause <= ceiling);
  }
  std::set<Duration> seen;
  for (int count = 0; count < 20; ++count) seen.insert(backoff.next());
  CHECK(seen.size() > 1);
  backoff.reset();
  CHECK(backoff.next().count() <= 100);
}

TEST_CASE("a seed gives the same pauses, and no number of them overflows") {
  Backoff one(5s, 10min, 7);
  Backoff other(5s, 10min, 7);
  for (int count = 0; count < 100; ++count) CHECK(one.next() == other.next());
  CHECK(one.next() >= 5min);
}

}  // namespace repool::test
