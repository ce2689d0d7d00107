// The gates of examples/gates, as repool loads them, and a real API server to make their calls on.
#pragma once

#include <string>

#include "apply/ports/gates.hpp"
#include "model/policy.hpp"
#include "tests/support/sandbox_fixture/fixture.hpp"

namespace repool::test {

// Of examples/gates/FOLDER/policy.yaml. Throws on any diagnostic, even a warning.
Policy example_policy(const std::string& folder);
Gate example_gate(const std::string& folder, const std::string& name);

// One for all test cases.
ClusterApi& example_cluster();
void create_namespace(const std::string& name);

// Through the real adapter: "yes", "no: TEXT" or "error: TEXT".
std::string answer_to(const GateCall& call, const Pod& pod);

}  // namespace repool::test
