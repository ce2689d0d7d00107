#include "manifest/validation/diagnostic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::manifest {
namespace {

std::string painted(std::string_view text, std::string_view style, bool colour) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

// The source line as it is shown, and how many characters of that come before the caret.
std::pair<std::string, std::size_t> shown_line(const Diagnostic& diagnostic) {
  std::string line = diagnostic.source_line;
  std::ranges::replace(line, '\t', ' ');
  std::size_t caret = 0;
  for (int column = diagnostic.source_line_column; column < diagnostic.column && caret < line.size();
       ++column) {
    ++caret;
    while (caret < line.size() && continues_character(line[caret])) ++caret;
  }
  const auto before = (diagnostic.source_line_column > 1 ? "..." : "") + printable(line.substr(0, caret));
  const auto width = std::ranges::count_if(before, [](char byte) { return !continues_character(byte); });
  return {before + printable(line.substr(caret)), static_cast<std::size_t>(width)};
}

}  // namespace

std::string render(const Diagnostic& diagnostic, bool colour) {
  const bool error = diagnostic.level == Diagnostic::Error;
  const std::string_view style = error ? "1;31" : "1;33";
  const auto place = printable(place_of(diagnostic));

  auto text = place.empty() ? "" : painted(place + ":", "1", colour) + " ";
  text += fmt::format("{} {}\n", painted(error ? "error:" : "warning:", style, colour),
                      printable(diagnostic.message));
  if (!diagnostic.source_line.empty()) {
    const auto [line, indent] = shown_line(diagnostic);
    text += fmt::format("  | {}\n  | {}{}\n", line, std::string(indent, ' '), painted("^", style, colour));
  }
  if (!diagnostic.hint.empty()) text += fmt::format("  {}\n", printable(diagnostic.hint));
  return text;
}

}  // namespace repool::manifest
