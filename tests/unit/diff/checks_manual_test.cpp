#include <algorithm>

#include "model/risk.hpp"
#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

// From the header's text, since C++ cannot list a namespace.
Lines declared_risk_names() {
  const auto header = read_file(REPOOL_SOURCE_DIR "/src/model/risk.hpp");
  Lines names;
  for (const auto& line : split(header.substr(header.find("namespace risk_names")), '\n')) {
    if (line.starts_with("inline constexpr const char*")) names.push_back(split(line, '"').at(1));
  }
  return names;
}

TEST_CASE("the manual's table has each risk, and says of just the right ones that they can be accepted") {
  const auto lines = split(read_file(REPOOL_SOURCE_DIR "/docs/preflight.md"), '\n');
  const auto names = declared_risk_names();
  REQUIRE(names.size() > risk_names::acceptable.size());
  for (const auto& name : names) {
    CAPTURE(name);
    const auto row = std::ranges::find_if(
        lines, [&](const std::string& line) { return line.starts_with("| `" + name + "` |"); });
    REQUIRE(row != lines.end());
    CHECK((split(*row, '|').at(1) == Containing{"can be accepted"}) ==
          (std::ranges::count(risk_names::acceptable, name) > 0));
  }
}

}  // namespace
}  // namespace repool::test
