#include "report/lock_report.hpp"

#include <nlohmann/json.hpp>

#include "status/shared_json.hpp"

namespace repool::report {
namespace {

std::string lock_verdict(const LockChange& change, Style style) {
  if (!change.error.empty()) return style(Tone::Bad, "failed");
  if (change.before == change.after) return change.after.locked ? "already locked" : "not locked";
  return style(Tone::Good, change.after.locked ? "locked" : "unlocked");
}

std::string disruption_notice(Disruption disruption) {
  if (disruption == Disruption::Draining) {
    return "It is already being drained. repool stops before its next step there, but evicted pods do not "
           "come back, the cordon stays, and work that has begun on its host runs to its end.";
  }
  return "It is already cordoned, so it may be being drained. The lock stops `repool drain`, but not "
         "`kubectl drain`.";
}

std::string lock_lines(const LockChange& change, Style style) {
  auto text = style(Tone::Strong, change.node) + ": " + lock_verdict(change, style) + "\n";
  const auto add = [&](Tone tone, const std::string& line) { text += "  " + style(tone, line) + "\n"; };
  if (!change.error.empty()) return text;
  if (change.before.note) {
    add(Tone::Plain,
        (change.before == change.after ? "It was " : "Until now it was ") + describe(*change.before.note));
  } else if (change.before.locked && change.after.locked) {
    add(Tone::Plain, "Until now it was locked with no reason given.");
  }
  if (change.after.locked && change.disruption != Disruption::None)
    add(Tone::Notice, disruption_notice(change.disruption));
  return text;
}

Json lock_note_json(const LockNote& note) {
  return {{"reason", note.reason}, {"by", note.by}, {"at", format_time(note.at)}};
}

Json lock_change_json(const LockChange& change) {
  Json json{{"name", change.node},
            {"locked", change.after.locked},
            {"changed", change.before != change.after},
            {"cordoned", change.disruption != Disruption::None},
            {"draining", change.disruption == Disruption::Draining}};
  if (change.after.note) json["lock"] = lock_note_json(*change.after.note);
  if (change.before.note && change.before != change.after)
    json["formerLock"] = lock_note_json(*change.before.note);
  if (!change.error.empty()) json["error"] = change.error;
  return json;
}

}  // namespace

std::string locks_text(const std::vector<LockChange>& changes, Style style) {
  std::string text;
  for (const auto& change : changes) text += lock_lines(change, style);
  return text;
}

std::string locks_json(const std::vector<LockChange>& changes) {
  Json nodes = Json::array();
  for (const auto& change : changes) nodes.push_back(lock_change_json(change));
  return versioned_document({{"nodes", nodes}});
}

}  // namespace repool::report
