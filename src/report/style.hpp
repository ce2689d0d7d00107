// Colour for terminals.
#pragma once

#include <string>
#include <string_view>

namespace repool::report {

enum class Tone { Plain = 0, Strong = 1, Faint = 2, Bad = 31, Good = 32, Notice = 33, Active = 36 };

struct Style {
  bool colour = false;

  // Whatever the text holds, the only control characters in the result are those of the tone.
  std::string operator()(Tone tone, std::string_view text) const;
};

}  // namespace repool::report
