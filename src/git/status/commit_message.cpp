#include "git/status/commit_message.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace repool::git {
namespace {

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<RunSubject> run_subject(std::string_view message) {
  message = trim(message);
  auto outcome = message.substr(message.rfind('\n') + 1);
  auto subject = take_line(message);
  const auto cluster = subject.substr(0, subject.find(':'));
  subject.remove_prefix(cluster.size());
  if (!take_prefix(outcome, "Outcome: ") || !take_prefix(subject, ": ") || !take_prefix(subject, outcome) ||
      !subject.starts_with(" at"))
    return std::nullopt;
  return RunSubject{cluster, outcome, subject.ends_with(" (sandbox)")};
}

void read_run_message(std::string_view message, const RunSubject& subject, HistoryEntry& entry) {
  take_line(message);
  take_line(message);
  // By its place, since it could read like an action or a trailer.
  entry.message = take_line(message);
  RunAccount run{.outcome = std::string(subject.outcome)};
  while (!message.empty()) {
    auto line = take_line(message);
    if (take_prefix(line, "- ")) {
      run.actions.emplace_back(line);
    } else if (take_prefix(line, "Source-Commit: ")) {
      run.source_commit = line;
    } else if (take_prefix(line, "Source-Subject: ")) {
      run.source_subject = line;
    } else if (take_prefix(line, "Source-Author: ")) {
      run.source_author = line;
    } else if (take_prefix(line, "Accepted-Risk: ")) {
      run.accepted_risks.emplace_back(line);
    } else if (take_prefix(line, "Held-By: ")) {
      run.held_by.emplace_back(line);
    }
  }
  entry.run = std::move(run);
}

}  // namespace repool::git
