// Reading what other programs say, and passing it on in an error.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace repool::git {

std::string lower_case(std::string_view text);
bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases);

// A server's or a program's words as one short line, without secrets or control characters.
std::string one_line(std::string_view text);

// Runs `action`. What that throws keeps its kind, and then reads "cannot ACTIVITY: CAUSE".
void with_activity(const std::string& activity, const std::function<void()>& action);

}  // namespace repool::git
