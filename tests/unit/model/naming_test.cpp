#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("the tests' matcher of names takes only whole names, and needs them all") {
  const std::string text = "pv-10 of claim shop/db, and pv-2.";
  CHECK(text == Naming{"pv-10", "shop/db", "pv-2"});
  CHECK_FALSE(text == Naming{"pv-1"});
  CHECK_FALSE(text == Naming{"v-2"});
  CHECK_FALSE(text == Naming{"pv-10", "shop/web"});
  CHECK_FALSE(text == Naming{""});
}

}  // namespace repool::test
