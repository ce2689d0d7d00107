#include "report/notes.hpp"

#include <fmt/format.h>

#include "model/text.hpp"
#include "report/risk_groups.hpp"

namespace repool::report {

std::string waiver_note(const Risk& risk) {
  switch (risk.waiver) {
    case Waiver::Accepted:
      return " (accepted)";
    case Waiver::Forced:
      return " (forced)";
    case Waiver::Awaited:
      return " (waited for)";
    case Waiver::None:
      break;
  }
  return {};
}

std::string risk_lines(const std::vector<Risk>& risks, Style style, const std::string& waits) {
  std::string blockers;
  std::string warnings;
  for (const auto& [risk, findings] : group_risks(risks)) {
    const bool blocks = risk->severity == Severity::Blocker;
    auto& text = blocks ? blockers : warnings;
    const auto label = fmt::format("{} {}{}{}:", to_string(risk->severity), risk->name,
                                   risk->version.empty() ? "" : " at " + risk->version, waiver_note(*risk));
    text += "  " + style(blocks ? Tone::Bad : Tone::Notice, label) + (findings.size() > 1 ? "\n" : "");
    for (const auto& [message, remedy] : findings) {
      text += (findings.size() > 1 ? "    - " : " ") + style(Tone::Plain, message) + "\n";
      if (!remedy.empty()) text += fmt::format("    remedy: {}\n", style(Tone::Plain, remedy));
    }
  }
  return blockers + waits + warnings;
}

std::string upgrade_edge_lines(const std::vector<ConditionalUpdate>& updates, Style style) {
  std::string text;
  for (const auto& update : updates) {
    text += fmt::format("  to {}: {}\n", style(Tone::Strong, update.version),
                        update.risk_names.empty() ? style(Tone::Good, "no risks")
                                                  : style(Tone::Plain, join(update.risk_names, ", ")));
  }
  return text;
}

std::string gate_lines(const std::vector<GateRecord>& gates, Style style) {
  std::string text;
  for (const auto& gate : gates) {
    const auto place = fmt::format("pod {} of node {} is at {}", gate.pod, gate.node, to_string(gate.stage));
    text +=
        fmt::format("  {} {}\n", style(Tone::Active, "gate " + gate.gate + ":"), style(Tone::Plain, place));
    if (!gate.answer.empty()) text += fmt::format("    last answer: {}\n", style(Tone::Plain, gate.answer));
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
    text += fmt::format("  {} {}\n", style(Tone::Notice, "waiting (" + wait.reason + "):"),
                        style(Tone::Plain, wait.message));
    if (!wait.command.empty()) text += fmt::format("    to go on: {}\n", style(Tone::Strong, wait.command));
  }
  if (unready > most_unready)
    text += fmt::format("  and {} more that are not Ready\n", unready - most_unready);
  return text;
}

}  // namespace repool::report
