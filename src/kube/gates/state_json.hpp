// A gate state as JSON text. A run of any later version must be able to read it: add fields, and raise
// `gate_state_format` if an older version would go wrong by ignoring one.
#pragma once

#include <string>

#include "model/gate.hpp"

namespace repool::kube {

constexpr int gate_state_format = 1;

// Both leave out the resource version.
std::string gate_state_text(const GateState& gate_state);
// Throws Error with what is wrong.
GateState gate_state_from(const std::string& text);

}  // namespace repool::kube
