// Text that stays text in Markdown.
#pragma once

#include <string>
#include <string_view>

namespace repool::report {

// A code span, in which a forge makes no link, mention or markup. It is safe in a table cell.
// A very long text is cut.
std::string code_span(std::string_view text);

}  // namespace repool::report
