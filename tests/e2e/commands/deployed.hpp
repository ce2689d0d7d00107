// Turns an example's pod or unit into a command for the real program, on a test's own repository.
#pragma once

#include "tests/e2e/commands/user.hpp"

namespace repool::test {

// `settings` are the REPOOL_* variables. Each is passed as its flag, since a misspelt variable would be
// passed over, and the example's repository gives way to the project's.
Command deployed_command(const Project& project, const Lines& arguments, const StringMap& settings);

// As a kubelet would run the pod's container, with the ConfigMap that it names.
Command container_command(Project& project, const nlohmann::json& pod);

}  // namespace repool::test
