#include "report/history_report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "status/shared_json.hpp"

namespace repool::report {
namespace {

Tone outcome_tone(const std::string& outcome) {
  if (outcome == "Converged" || outcome == "Destroyed") return Tone::Good;
  return outcome == "Refused" || outcome == "Failed" ? Tone::Bad : Tone::Notice;
}

std::string history_lines(const HistoryEntry& entry, Style style) {
  const auto& run = entry.run;
  auto text =
      fmt::format("{}  {}  {}  {}: {}\n", format_time(entry.time),
                  style(Tone::Faint, entry.commit.substr(0, 7)), style(Tone::Strong, entry.cluster),
                  run ? style(outcome_tone(run->outcome), run->outcome) : style(Tone::Notice, "Edited"),
                  style(Tone::Plain, entry.message));
  const auto add = [&](Tone tone, const std::string& line) { text += "  " + style(tone, line) + "\n"; };
  if (!run) {
    add(Tone::Faint, "by " + entry.author + ", not by a run");
    return text;
  }
  add(Tone::Faint, fmt::format("for commit {} by {}: {}", run->source_commit.substr(0, 7), run->source_author,
                               run->source_subject));
  for (const auto& risk : run->accepted_risks) add(Tone::Notice, "accepted " + risk);
  for (const auto& hold : run->held_by) add(Tone::Notice, "held by " + hold);
  for (const auto& action : run->actions) add(Tone::Plain, "- " + action);
  return text;
}

Json history_entry_json(const HistoryEntry& entry) {
  Json json{{"commit", entry.commit},
            {"time", format_time(entry.time)},
            {"author", entry.author},
            {"cluster", entry.cluster},
            {"outcome", entry.run ? entry.run->outcome : "Edited"},
            {"message", entry.message},
            {"actions", Json::array()},
            {"acceptedRisks", Json::array()},
            {"heldBy", Json::array()}};
  if (const auto& run = entry.run) {
    json["actions"] = run->actions;
    json["acceptedRisks"] = run->accepted_risks;
    json["heldBy"] = run->held_by;
    json["source"] = {
        {"commit", run->source_commit}, {"subject", run->source_subject}, {"author", run->source_author}};
  }
  return json;
}

}  // namespace

std::string history_text(const std::vector<HistoryEntry>& entries, Style style) {
  if (entries.empty()) return "No cluster has a history yet.\n";
  std::string text;
  for (const auto& entry : entries) text += history_lines(entry, style);
  return text;
}

std::string history_json(const std::vector<HistoryEntry>& entries, bool more) {
  Json list = Json::array();
  for (const auto& entry : entries) list.push_back(history_entry_json(entry));
  return versioned_document({{"entries", list}, {"more", more}});
}

}  // namespace repool::report
