#include "git/address.hpp"

#include "git/repository.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Lines ssh_parts(const std::string& url) {
  const auto address = git::parse_address(url);
  CHECK(address.kind == git::Address::Kind::Ssh);
  return {address.user, address.host, address.port, address.path};
}

std::string url_error(const std::string& url) {
  return error_of([&] { git::parse_address(url); });
}

}  // namespace

TEST_CASE("SSH URLs are read in every form that Git takes") {
  CHECK(ssh_parts("git@example.com:team/fleet.git") == Lines{"git", "example.com", "", "team/fleet.git"});
  CHECK(ssh_parts("forge:/srv/a%20b") == Lines{"", "forge", "", "/srv/a%20b"});
  CHECK(ssh_parts("git@[::1]:fleet") == Lines{"git", "::1", "", "fleet"});
  CHECK(ssh_parts("ssh://git@example.com:2222/a%20b") == Lines{"git", "example.com", "2222", "/a b"});
  CHECK(ssh_parts("git+ssh://[::1]:22/~ada/fleet") == Lines{"", "::1", "22", "~ada/fleet"});
}

TEST_CASE("an HTTP URL's login is decoded and kept out of what is shown") {
  const auto address = git::parse_address(" HTTPS://ada:p%2Fw@d@Example.com:443/fleet.git/\n");
  CHECK(Lines{address.user, address.password, address.origin, address.path, address.shown} ==
        Lines{"ada", "p/w@d", "https://example.com", "/fleet.git", "https://Example.com:443/fleet.git/"});
}

TEST_CASE("a path may hold a colon after a slash, and a file URL is decoded") {
  CHECK(git::parse_address("/no/such/a:b").path == "/no/such/a:b");
  CHECK(git::parse_address("file:///no/such/a%20b").path == "/no/such/a b");
  CHECK(git::parse_address("--help").path == (std::filesystem::current_path() / "--help").string());
}

TEST_CASE("S30: no part of an SSH URL can pass for an option or a command") {
  for (const auto* url :
       {"ssh://-oOption=x/fleet", "-oOption=x:fleet", "ssh://a$(b)/fleet", "ssh://git@/fleet"}) {
    CHECK(url_error(url) == Naming{"host name"});
  }
  CHECK(url_error("ssh://%2DoOption@host/fleet") == Naming{"user name"});
  CHECK(url_error("host:--option") == Naming{"path", "\"-\""});
  CHECK(url_error("ssh://host/a%0Ab") == Naming{"control character"});
  CHECK(url_error("ext::program") == Naming{"remote helpers"});
}

TEST_CASE("S30: a URL that is refused is not repeated, since it may hold a password") {
  for (const auto* url :
       {"https://ada:hunter2/x@host/fleet", "ssh://ada:hunter2@host/fleet", "git://ada:hunter2@host/x",
        "https://host/fleet?token=hunter2", "ada:hunter2@host/fleet", "file://hunter2/x", ""}) {
    CHECK(url_error(url) == Naming{"repository URL"});
    CHECK_FALSE(url_error(url) == Containing{"hunter2"});
  }
}

TEST_CASE("a path in a repository has one spelling") {
  for (const auto* path : {"x/y", "./x/y/", "/x//y", "x/z/../y/."}) CHECK(git::normalise_path(path) == "x/y");
  for (const auto* path : {"", ".", "/", "./", "x/.."}) CHECK(git::normalise_path(path) == ".");
  CHECK(error_of([] { git::normalise_path("x/../../y"); }) == Naming{"x/../../y", "leads out"});
}

}  // namespace repool::test
