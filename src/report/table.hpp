// Text in aligned columns.
#pragma once

#include <string>
#include <vector>

#include "report/style.hpp"

namespace repool::report {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

// Empty, heading and all, if there are no rows.
std::string table(const std::string& indent, const Row& heading, const Rows& rows, Style style);

}  // namespace repool::report
