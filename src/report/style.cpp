#include "report/style.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace repool::report {

std::string Style::operator()(Tone tone, std::string_view text) const {
  if (!colour || tone == Tone::Plain) return printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(tone), printable(text));
}

}  // namespace repool::report
