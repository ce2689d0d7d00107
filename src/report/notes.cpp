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
  // A pool that is starting would fill the screen with one sentence.
  constexpr int most_unready = 5;
  int unready = 0;
  std::string text;
  for (const auto& wait : waits) {
    if (wait.reason == wait_reasons::queued) continue;
    if (wait.reason == wait_reasons::node_not_ready && ++unready > most_unready) continue;
    text += fmt::format("  {} {}\n", style(Tone::Notice, "waiting:"), style(Tone::Plain, wait.message));
    if (!wait.command.empty()) text += fmt::format("    to go on: {}\n", style(Tone::Strong, wait.command));
  }
  if (unready > most_unready)
    text += fmt::format("  and {} more that are not Ready\n", unready - most_unready);
  return text;
}

}  // namespace repool::report
