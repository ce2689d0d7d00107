// The leases and the status live in the repository that a run is given. Runs in two clones would each take a
// lease of their own, and both act.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "git/repository.hpp"
#include "model/record.hpp"

namespace repool::cli {

// Calls `ask` with the remote that the repository is a clone of, if it is one. A failure is only logged.
void ask_origin(const git::RemoteOptions& clone, const std::function<void(git::Repository&)>& ask);

// Empty if that does not answer.
Recorded read_status_at_origin(const git::RemoteOptions& clone, const std::string& sandbox_id);

// A blocker, unless the clone is where these clusters' statuses live. `recorded` is all that it has.
std::optional<Risk> check_clone(const git::RemoteOptions& remote, const std::string& sandbox_id,
                                const git::LocalRepository& clone, const std::set<std::string>& clusters,
                                const Recorded& recorded);

}  // namespace repool::cli
