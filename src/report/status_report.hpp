// The status, for people and for programs.
#pragma once

#include <string>

#include "model/record.hpp"
#include "report/style.hpp"

namespace repool::report {

std::string status_text(const Recorded& records, Style style);
// Without the table of nodes.
std::string status_summary(const Recorded& records, Style style);
std::string status_json(const Recorded& records);
// The README.md beside the records: a table that a forge renders.
std::string status_readme(const Recorded& records);

}  // namespace repool::report
