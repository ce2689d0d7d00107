// Risks, upgrade edges, gates and waits as indented lines of text.
#pragma once

#include <string>
#include <vector>

#include "model/gate.hpp"
#include "model/plan.hpp"
#include "report/style.hpp"

namespace repool::report {

// Why it does not block, as in " (accepted)". Empty if it has no waiver.
std::string waiver_note(const Risk& risk);

// The lines of `waits` go between the blockers and the warnings.
std::string risk_lines(const std::vector<Risk>& risks, Style style, const std::string& waits = "");
std::string upgrade_edge_lines(const std::vector<ConditionalUpdate>& updates, Style style);
std::string gate_lines(const std::vector<GateRecord>& gates, Style style);
// Steps that only await their turn are left out.
std::string wait_lines(const std::vector<Wait>& waits, Style style);

}  // namespace repool::report
