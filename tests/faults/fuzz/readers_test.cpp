#include "tests/faults/fuzz/readers.hpp"

#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("each reader accepts its seeds, and survives their being cut short") {
  for (const auto& reader : fuzz::readers()) {
    CAPTURE(std::string(reader.name));
    const auto seeds = reader.seeds();
    CHECK_FALSE(seeds.empty());
    CHECK_FALSE(fuzz::accepts(reader, "apiVersion: repool.dev/v1\nkind: RolloutPolicy\n{"));
    for (const auto& seed : seeds) {
      CAPTURE(seed);
      CHECK(fuzz::accepts(reader, seed));
      CHECK_NOTHROW(fuzz::accepts(reader, seed.substr(0, seed.size() / 2)));
    }
  }
}

}  // namespace repool::test
