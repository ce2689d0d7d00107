#include "support/system.hpp"

#include "support/base64.hpp"
#include "support/log.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {

TEST_CASE("a written file replaces the old one whole, is private, and leaves no draft behind") {
  const TempDir folder;
  const auto file = folder.write("state", "old and longer");
  write_file(file, "new");
  CHECK(read_file(file) == "new");
  CHECK(std::filesystem::status(file).permissions() ==
        (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a file that cannot be read or written is named, with the cause") {
  const TempDir folder;
  CHECK(error_of([&] { read_file(folder.path() / "absent"); }) == Containing{"absent: No such file"});
  CHECK(error_of([&] { write_file(folder.path() / "absent/file", ""); }) == Containing{"file: No such file"});
  CHECK(error_of([&] { read_file(folder.write("big", "12345"), 4); }) == Naming{"big", "4 bytes"});
}

TEST_CASE("Base64 goes there and back, and refuses what is not Base64") {
  CHECK(encode_base64("user:pw") == "dXNlcjpwdw==");
  CHECK(decode_base64("dXNl\r\ncjpwdw==\n") == "user:pw");
  for (const std::string data : {"", "a", "ab", "abc"}) CHECK(decode_base64(encode_base64(data)) == data);
  for (const char* text : {"abc", "a===", "ab=c", "ab!d"}) CHECK_FALSE(decode_base64(text));
}

TEST_CASE("a log line holds no secret and no control character") {
  std::string logged;
  log::redirect([&](std::string_view line) { logged += line; });
  log::add_secret("hunter22");
  log::add_secret("hunter22-and-more");
  log::warning("hunter22-and-more, hunter22\n\x1b[2Jforged {}");
  log::debug("below the level");
  log::redirect({});
  CHECK(logged.substr(logged.find("warning")) == "warning [redacted], [redacted]\\n\\x1b[2Jforged {}\n");
}

}  // namespace repool::test
