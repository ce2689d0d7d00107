// Reads the message of a status commit, as `apply::commit_message` writes it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/history_entry.hpp"

namespace repool::git {

struct RunSubject {
  std::string_view cluster;
  std::string_view outcome;
  bool in_sandbox = false;
};

// Nothing unless the first line is a run's, and the last line agrees with it. It allocates nothing.
std::optional<RunSubject> run_subject(std::string_view message);

// Fills in `message` and `run`. Lines that it does not know are passed over.
void read_run_message(std::string_view message, const RunSubject& subject, HistoryEntry& entry);

}  // namespace repool::git
