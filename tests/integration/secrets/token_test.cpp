#include "secrets/key_text.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("a token's file reads the same as PowerShell saves it") {
  using namespace std::string_view_literals;
  const TempDir folder;
  CHECK(secrets::read_token(folder.write("plain", "tok\n")) == "tok\n");
  CHECK(secrets::read_token(folder.write("utf-16", "\xff\xfet\0o\0k\0\r\0\n\0"sv)) == "tok\n");
  const auto broken = folder.write("broken", "tok\xff");
  CHECK(error_of([&] { secrets::read_token(broken); }) == Naming{broken.string(), "UTF-8"});
}

}  // namespace repool::test
