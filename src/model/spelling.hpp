// Near misses, and users' words in messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace repool {

// Whether `written` is `meant` but for case and a slip or two.
bool is_near(std::string_view written, std::string_view meant);
std::optional<std::string> nearest(std::string_view written, const std::vector<std::string>& choices);
// `Did you mean "x"?`, else the choices if there are any.
std::string suggestion(std::string_view written, const std::vector<std::string>& choices);

// Cut if it is long.
std::string shortened(std::string_view text);
std::string in_quotes(std::string_view text);

}  // namespace repool
