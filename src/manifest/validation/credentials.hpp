// Tells credentials from other settings, by their look. What is only doubtful passes.
#pragma once

#include <string_view>

namespace repool::manifest {

// Whether a setting of this name and value is a password, a token or a key, or has one within it.
bool is_credential(std::string_view name, std::string_view value);
// Whether a script, a form or JSON has one written out, as in PASSWORD=x, --token x or "token": "x". A value
// that comes from a variable, a command or a placeholder is none.
bool spells_out_credential(std::string_view text);
// Whether a URL has a password or a token, before its host or in its query. An SSH user's name is neither.
bool has_login(std::string_view url);

}  // namespace repool::manifest
