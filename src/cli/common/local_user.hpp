// Who runs repool.
#pragma once

#include <string>

namespace repool::cli {

// Empty if the user has no name.
std::string local_user();

}  // namespace repool::cli
