// Passes on what other programs say, in an error.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace repool::git {

// A server's or a program's words as one short line, without secrets or control characters.
std::string one_line(std::string_view text);

// Runs `action`. What that throws keeps its kind, and then reads "cannot ACTIVITY: CAUSE".
void with_activity(const std::string& activity, const std::function<void()>& action);

}  // namespace repool::git
