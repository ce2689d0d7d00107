#include <algorithm>

#include "model/risk.hpp"
#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/support/harness/harness.hpp"

namespace repool::test {
namespace {

TEST_CASE("the manual's tables have each risk, and say of just the right ones that they can be accepted") {
  const auto lines = split(read_file(REPOOL_SOURCE_DIR "/docs/reference/risks.md") +
                               read_file(REPOOL_SOURCE_DIR "/docs/concepts/changes.md"),
                           '\n');
  for (const auto& type : risk_types) {
    const std::string name = type.name;
    CAPTURE(name);
    const auto row = std::ranges::find_if(lines, [&](const std::string& line) {
      return line.starts_with("| `") && split(line, '|').at(0).find("`" + name + "`") != std::string::npos;
    });
    REQUIRE(row != lines.end());
    CHECK((split(*row, '|').at(1) == Containing{"can be accepted"}) ==
          (type.kind == RiskClass::AcceptableBlocker));
  }
}

}  // namespace
}  // namespace repool::test
