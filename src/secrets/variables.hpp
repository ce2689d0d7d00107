// Secrets in the environment.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace repool::secrets {

using Variables = std::map<std::string, std::string>;

// REPOOL_SECRET_NAME_KEY: in upper case, with '_' for each sign.
std::string variable_name(std::string_view name, std::string_view key);

// Moves every REPOOL_SECRET_* out of the environment, so that no program that we start gets one. Call it
// before there is a second thread.
Variables take_variables();

}  // namespace repool::secrets
