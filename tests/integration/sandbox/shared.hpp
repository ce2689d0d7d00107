// The one sandbox that most test cases here share.
#pragma once

#include <sys/types.h>

#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

Sandbox& shared_sandbox();
// Named "shared". Its nodes 1 and 2 stay healthy; a test case that harms a node adds one of its own.
SandboxCluster& shared_cluster();

// The living processes whose working directory is below `dir`, by program name.
std::multimap<std::string, pid_t> programs_in(const std::filesystem::path& dir);
// Requires that exactly one runs.
pid_t process_of(const std::filesystem::path& dir, const std::string& program);
// The process that listens on the sandbox's socket.
pid_t supervisor_of(const std::filesystem::path& dir);
// Returns once it and all its programs are gone.
void crash_supervisor(const std::filesystem::path& dir);

}  // namespace repool::test
