// What a `tofu` command said: plain text, or the JSON lines of -json.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace repool::opentofu {

// Throws "cannot ACTIVITY: " and its errors, without any of `secrets` or a long piece of one. It is
// Unavailable if the state is locked, or the cause may pass.
[[noreturn]] void throw_failure(const std::string& activity, std::string_view transcript,
                                const std::vector<std::string>& secrets);

// The addresses of the resources that an apply was to change, and did not.
std::set<std::string> unfinished_in(std::string_view transcript);

}  // namespace repool::opentofu
