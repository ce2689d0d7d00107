// What a plan's cloud machines cost. For this folder only.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan.hpp"
#include "status/shared_json.hpp"

namespace repool::report {

// A line for each currency, summed over the clusters; none if no price is known. Names from a manifest or a
// provider go through `quote`.
std::vector<std::string> cost_lines(const Plan& plan,
                                    const std::function<std::string(std::string_view)>& quote);

// The amounts are exact, as decimal strings.
Json cost_json(const Cost& cost);

}  // namespace repool::report
