// Stopping and deleting. Each thing is read just before, and left alone unless it is the cluster's.
#pragma once

#include <optional>
#include <string>

#include "providers/hetzner/project.hpp"

namespace repool::hetzner {

// Nothing if it is gone. Throws if it is not the cluster's.
std::optional<Server> read_own_server(Project& project, Id id);

void power_off_server(Project& project, Id id, const Recheck& recheck);
// With the volume that was made for it. `name` finds that if the server is gone already.
void destroy_server(Project& project, Id id, const std::string& name, const Recheck& recheck);
// Deletes the volume that was made for the machine of this name, which is gone. One that somebody has
// protected, or attached to a server that exists, stays.
void remove_volume(Project& project, const std::string& name);
// Deletes what is the cluster's and what no server uses.
void remove_unused(Project& project);

}  // namespace repool::hetzner
