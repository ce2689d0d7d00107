#include "manifest/validation/diagnostic_collector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace repool::manifest {
namespace {

// Credentials do get pasted into manifests, as a field of their own or in a URL.
bool may_show_credentials(std::string_view text) {
  auto lower = lower_case(text);
  if (const auto url = lower.find("://");
      url != std::string::npos && lower.find('@', url) != std::string::npos) {
    return true;
  }
  for (const auto& word : split(lower, ' ')) {
    if (word.find('@', word.find(':')) != std::string::npos) return true;
  }
  std::erase(lower, '_');
  constexpr std::array words{"password",  "token",     "credential", "privatekey", "private key",
                             "secretkey", "accesskey", "apikey",     "apisecret",  "clientsecret"};
  return std::ranges::any_of(words, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

int characters_in(std::string_view text) {
  return static_cast<int>(std::ranges::count_if(text, [](char byte) { return !continues_character(byte); }));
}

bool is_among(int line, const std::vector<std::pair<int, int>>& parts) {
  return std::ranges::any_of(parts,
                             [&](const auto& part) { return part.first <= line && line <= part.second; });
}

void add_source_line(Diagnostic& diagnostic, const Position& where, bool hidden) {
  constexpr std::size_t reach = 100;  // Bytes that are shown on each side of the caret.
  constexpr std::size_t searched = 4096;
  const std::string_view text = where.source->text;
  const auto start = where.offset == 0 ? 0 : text.rfind('\n', where.offset - 1) + 1;
  const auto line = text.substr(start, text.find('\n', where.offset) - start);
  const auto caret = where.offset - start;
  diagnostic.column = 1 + characters_in(line.substr(0, caret));

  if (hidden || may_show_credentials(line.substr(caret - std::min(caret, searched), 2 * searched))) return;

  auto first = caret - std::min(caret, reach);
  auto last = std::min(line.size(), caret + reach);
  while (first < caret && continues_character(line[first])) ++first;
  while (last > caret && last < line.size() && continues_character(line[last])) --last;
  diagnostic.source_line = std::string(line.substr(first, last - first)) + (last < line.size() ? "..." : "");
  diagnostic.source_line_column = 1 + characters_in(line.substr(0, first));
}

}  // namespace

void DiagnosticCollector::add(Diagnostic::Level level, const Position& where, std::string message,
                              std::string hint) {
  if (kept_.at(level) >= most_of_a_level) {
    ++left_out_.at(level);
  } else if (collector_
                 .try_emplace({where.source->path, where.offset, std::move(message)},
                              Finding{level, where, std::move(hint)})
                 .second) {
    ++kept_.at(level);
  }
}

std::vector<Diagnostic> DiagnosticCollector::diagnostics() const {
  std::vector<Diagnostic> all;
  for (const auto& [key, finding] : collector_) {
    all.push_back({.level = finding.level,
                   .file = finding.where.source->path,
                   .line = finding.where.line,
                   .message = std::get<2>(key),
                   .hint = finding.hint});
    const auto& where = finding.where;
    const auto withheld = hidden_.find(where.source);
    const bool hidden = is_among(where.line, where.source->hidden_lines) ||
                        (withheld != hidden_.end() && is_among(where.line, withheld->second));
    if (where.line > 0) add_source_line(all.back(), where, hidden);
  }
  for (const auto level : {Diagnostic::Warning, Diagnostic::Error}) {
    if (left_out_.at(level) == 0) continue;
    const auto count =
        counted(left_out_.at(level), level == Diagnostic::Error ? "more error" : "more warning");
    all.push_back(
        {.level = level, .message = count + " not shown", .hint = "Fix those above and run again."});
  }
  return all;
}

std::string describe(const Position& place, const Position& seen_from) {
  if (place.source == seen_from.source) return fmt::format("line {}", place.line);
  return fmt::format("{}:{}", place.source->path, place.line);
}

}  // namespace repool::manifest
