// Turns SIGINT and SIGTERM into a request to stop.
#pragma once

#include <stop_token>

namespace repool::cli {

// Call it before any thread is started. A second signal ends the process at once.
std::stop_token stop_on_signals();

}  // namespace repool::cli
