#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::report {

std::string table(const std::string& indent, const Row& heading, const Rows& rows, Style style) {
  if (rows.empty()) return {};
  const auto last = heading.size() - 1;
  std::vector<std::size_t> widths;
  for (std::size_t column = 0; column < last; ++column) {
    widths.push_back(heading[column].size());
    for (const auto& row : rows) widths.back() = std::max(widths.back(), row[column].size());
  }
  const auto line = [&](Tone tone, const Row& row) {
    std::string cells;
    for (std::size_t column = 0; column < last; ++column)
      cells += fmt::format("{:{}}  ", row[column], widths[column]);
    return indent + style(tone, cells + row[last]) + "\n";
  };
  auto text = line(Tone::Faint, heading);
  for (const auto& row : rows) text += line(Tone::Plain, row);
  return text;
}

}  // namespace repool::report
