// Applies an add-on's objects, and puts back what was there if that fails.
#pragma once

#include "kube/addons/attempt.hpp"

namespace repool::kube {

apply::AddonOutcome apply_manifests(const AddonAttempt& attempt);

}  // namespace repool::kube
