// stdout and stderr, and what they are connected to.
#pragma once

#include <string_view>

#include "report/style.hpp"

namespace repool::cli {

enum class Stream { Results = 1, Errors = 2 };

// A terminal that can move its cursor, and is not given JSON lines.
bool is_interactive(Stream stream);
// Colour on a terminal, unless NO_COLOR is set.
report::Style style_of(Stream stream);

// Throws if stdout does not take it.
void print_result(std::string_view text);
// On stderr. With a JSON log, each is a line of that.
void print_aside(std::string_view text);
void print_error(std::string_view message);

}  // namespace repool::cli
