#include "report/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "model/text.hpp"
#include "report/notes.hpp"

namespace repool::report {

std::string code_span(std::string_view text) {
  constexpr std::size_t longest_span = 600;
  std::string body;
  std::size_t run = 0;
  std::size_t longest_run = 0;
  for (const char letter : printable(text)) {
    if (body.size() >= longest_span && !continues_character(letter)) {
      body += "...";
      break;
    }
    run = letter == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    // Forges disagree on whether a backslash protects a bar in a table, so it becomes a broken bar.
    body += letter == '|' ? std::string("\u00a6") : std::string(1, letter);
  }
  if (body.empty()) return {};
  const std::string fence(longest_run + 1, '`');
  const std::string pad = longest_run > 0 ? " " : "";
  return fence + pad + body + pad + fence;
}

std::string bold_name(std::string_view name) {
  constexpr std::size_t longest_name = 100;
  const bool plain =
      !name.empty() && name.size() <= longest_name &&
      std::ranges::all_of(name, [](unsigned char letter) { return std::isalpha(letter) != 0; });
  return plain ? fmt::format("**{}**", name) : code_span(name);
}

std::string risk_details(const RiskGroup& group) {
  const Risk& risk = *group.first;
  auto text =
      fmt::format("{}{}:", risk.version.empty() ? "" : " at " + code_span(risk.version), waiver_note(risk));
  for (const auto& [message, remedy] : group.findings) {
    text += (group.findings.size() > 1 ? "\n  - " : " ") + code_span(message);
    if (!remedy.empty()) text += "\n  - Remedy: " + code_span(remedy);
  }
  return text;
}

std::string upgrade_edge_risks(const ConditionalUpdate& update) {
  return update.risk_names.empty() ? "no risks" : code_span(join(update.risk_names, ", "));
}

}  // namespace repool::report
