#include "model/url.hpp"

#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("a URL's login ends at the last @ before its path") {
  const UrlParts url("https://ada:p@ss@hub.test:8443/a@b?c=d://e");
  CHECK(url.is_web());
  CHECK((url.login == "ada:p@ss"));
  CHECK(url.host_and_port == "hub.test:8443");
  CHECK(url.path == "/a@b?c=d://e");
}

TEST_CASE("text with no scheme is taken apart too, and an empty scheme is not a missing one") {
  const UrlParts bare("git@hub.test:a/b");
  CHECK_FALSE(bare.scheme.has_value());
  CHECK(bare.rest == "git@hub.test:a/b");
  CHECK(UrlParts("://x").scheme.has_value());
  CHECK(UrlParts("file:///srv").authority.empty());
  CHECK_FALSE(UrlParts("hub.test/a@b").login.has_value());
}

}  // namespace repool::test
