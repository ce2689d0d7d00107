// The background process that runs a sandbox.
#pragma once

#include <filesystem>

namespace repool::sandbox {

// Is the supervisor, until SIGTERM, SIGINT, `down` or the deletion of `dir`. It takes over the process's
// signals, umask and working directory, so call it before any thread is started.
void serve(const std::filesystem::path& dir);

}  // namespace repool::sandbox
