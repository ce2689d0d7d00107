// Naming, for a list of lines.
#pragma once

#include <algorithm>

#include "tests/support/harness/harness.hpp"

namespace repool::test {

// CHECK(lines == EachNaming{{"a", "b"}, {"c"}}) holds for two lines: one that names a and b, then one c.
struct EachNaming {
  EachNaming(std::initializer_list<Naming> all) : lines(all) {}
  std::vector<Naming> lines;
};

inline bool operator==(const Lines& lines, const EachNaming& expected) {
  return std::ranges::equal(lines, expected.lines,
                            [](const std::string& line, const Naming& names) { return line == names; });
}

inline std::ostream& operator<<(std::ostream& out, const EachNaming& expected) {
  for (const auto& line : expected.lines) out << "\n    " << line;
  return out << '\n';
}

}  // namespace repool::test
