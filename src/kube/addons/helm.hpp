// Installs or upgrades an add-on's chart, and rolls it back if that fails.
#pragma once

#include "kube/addons/attempt.hpp"

namespace repool::kube {

apply::AddonOutcome install_chart(const AddonAttempt& attempt, const Connection& connection);

}  // namespace repool::kube
