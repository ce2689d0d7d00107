#include "report/notes.hpp"

#include <fmt/format.h>

namespace repool::report {

std::string risk_lines(const std::vector<Risk>& risks, Style style) {
  std::string text;
  for (const auto& risk : risks) {
    const auto tone = risk.severity == Severity::Blocker ? Tone::Bad : Tone::Notice;
    text += fmt::format("  {} {}\n", style(tone, fmt::format("{} {}:", to_string(risk.severity), risk.name)),
                        style(Tone::Plain, risk.message));
  }
  return text;
}

std::string wait_lines(const std::vector<Wait>& waits, Style style) {
  std::string text;
  for (const auto& wait : waits) {
    if (wait.reason == wait_reasons::queued) continue;
    text += fmt::format("  {} {}\n", style(Tone::Notice, "waiting:"), style(Tone::Plain, wait.message));
    if (!wait.command.empty()) text += fmt::format("    to go on: {}\n", style(Tone::Strong, wait.command));
  }
  return text;
}

}  // namespace repool::report
