// Holds the program's real output against the schemas in schema/.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tests/support/harness/harness.hpp"

namespace repool::test {

// `schema` is "plan" or "status". A field that it does not describe counts too, although the published schema
// allows one.
Lines schema_violations(const std::string& output, const std::string& schema);
// Parses it, and fails the test for each violation.
nlohmann::json checked_json(const std::string& output, const std::string& schema);

}  // namespace repool::test
