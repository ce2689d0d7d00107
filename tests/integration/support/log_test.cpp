#include "support/log.hpp"

#include <nlohmann/json.hpp>

#include "model/time.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

Lines lines_logged_by(const std::function<void()>& action) {
  Lines lines;
  log::redirect([&](std::string_view line) { lines.emplace_back(line); });
  action();
  log::redirect({});
  return lines;
}

}  // namespace

TEST_CASE("S30: a JSON line is one valid object, whatever it is given, and has no secret") {
  log::add_secret("pass\"word\n4711");
  log::set_colour(true);
  log::set_json(true);
  const auto lines = lines_logged_by([] {
    log::write(log::Level::Warning, "a \"b\" \\ %v {}\n\t\x1b[31m\xff ü pass\"word\n4711",
               {{"cluster", "pass\"word\n4711"}, {"line", 7}});
  });
  log::set_json(false);
  log::set_colour(false);
  REQUIRE(lines.size() == 1);
  CHECK(lines[0].find('\n') == lines[0].size() - 1);
  auto object = nlohmann::json::parse(lines[0]);
  CHECK(parse_time(object.at("time").get<std::string>()));
  object.erase("time");
  CHECK(object == nlohmann::json{{"level", "warning"},
                                 {"message", R"(a "b" \ %v {}\n\x09\x1b[31m\xff ü [redacted])"},
                                 {"cluster", "[redacted]"},
                                 {"line", 7}});
}

TEST_CASE("a warning that is hushed is not said twice") {
  const auto warn_thrice = [] {
    for (const char* text : {"one", "two", "one"}) log::warning(text);
  };
  CHECK(lines_logged_by(warn_thrice).size() == 3);
  log::hush_repeated_warnings(true);
  CHECK(lines_logged_by(warn_thrice).size() == 2);
  log::hush_repeated_warnings(false);
}

}  // namespace repool::test
