#include "support/activity.hpp"

#include <fmt/format.h>

#include "model/error.hpp"

namespace repool {

void as_activity(const std::string& activity, const std::function<void()>& action) {
  try {
    action();
  } catch (const Unavailable& error) {
    throw Unavailable(fmt::format("cannot {}: {}", activity, error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot {}: {}", activity, error.what()));
  }
}

}  // namespace repool
