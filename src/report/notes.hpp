// Risks and waits as indented lines of text.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"
#include "report/style.hpp"

namespace repool::report {

std::string risk_lines(const std::vector<Risk>& risks, Style style);
// Steps that only await their turn are left out.
std::string wait_lines(const std::vector<Wait>& waits, Style style);

}  // namespace repool::report
