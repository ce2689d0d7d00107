// Says, in what is thrown, what was being done.
#pragma once

#include <functional>
#include <string>

namespace repool {

// Runs `action`, and puts "cannot ACTIVITY: " before the message of what it throws.
void as_activity(const std::string& activity, const std::function<void()>& action);

}  // namespace repool
