// --log-format.
#pragma once

#include <string>

namespace repool::cli {

// `given` is "text" or "json".
void set_log_format(const std::string& given);

// Finds the flag or its variable before the command line is parsed, so that a usage error has the format too.
void anticipate_log_format(int argc, const char* const* argv);

}  // namespace repool::cli
