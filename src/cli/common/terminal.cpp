#include "cli/common/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "model/text.hpp"
#include "support/log.hpp"
#include "support/system.hpp"

namespace repool::cli {

bool is_interactive(Stream stream) {
  if (stream == Stream::Errors && log::is_json()) return false;
  return isatty(static_cast<int>(stream)) == 1 && environment("TERM") != "dumb";
}

report::Style style_of(Stream stream) { return {is_interactive(stream) && !environment("NO_COLOR")}; }

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_system_error("write the result");
  }
}

void print_aside(std::string_view text) {
  if (log::is_json()) return log::info(trim(text));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_error(std::string_view message) {
  if (log::is_json()) return log::error(message);
  const auto style = style_of(Stream::Errors);
  print_aside(fmt::format("repool: {} {}\n", style(report::Tone::Bad, "error:"),
                          style(report::Tone::Plain, log::redact(message))));
}

}  // namespace repool::cli
