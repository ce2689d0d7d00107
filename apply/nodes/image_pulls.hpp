// Has new nodes pull the images of the pods that will be down while they move, before those are evicted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/drain/drain.hpp"

namespace repool::apply {

// The wait of a node whose drain has not begun, while a pull for its pods goes on. A pull that is refused,
// fails or takes too long holds nothing. It adds what it has to do to `tasks`.
std::optional<Wait> pull_images_for(Pass& pass, const DrainRound& round, const Node& node,
                                    const std::vector<Node>& nodes, const Policy& policy, DrainMemory& memory,
                                    Tasks& tasks);

}  // namespace repool::apply
