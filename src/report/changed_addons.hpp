// How one commit's add-ons differ from another's.
#pragma once

#include <string>
#include <vector>

#include "model/addon.hpp"

namespace repool::report {

// For those that both have, each as "add-on dns: chart dns 1.0.0 -> chart dns 1.1.0". They hold no value.
std::vector<std::string> changed_addons(const std::vector<Addon>& before, const std::vector<Addon>& after);

}  // namespace repool::report
