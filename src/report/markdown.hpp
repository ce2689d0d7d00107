// Text that stays text in Markdown.
#pragma once

#include <string>
#include <string_view>

#include "model/risk.hpp"
#include "report/risk_groups.hpp"

namespace repool::report {

// A code span, in which a forge makes no link, mention or markup. It is safe in a table cell.
// A very long text is cut.
std::string code_span(std::string_view text);
// In bold if it is a plain word, and else as a code span: a known risk's name comes from the repository.
std::string bold_name(std::string_view name);

// What follows a risk's name in a list: its upgrade edge, its waiver, its message and, as an item below, its
// remedy.
std::string risk_details(const RiskGroup& group);
// The names, or "no risks".
std::string upgrade_edge_risks(const ConditionalUpdate& update);

}  // namespace repool::report
