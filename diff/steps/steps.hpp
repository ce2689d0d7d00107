// Which nodes to create, upgrade, update and remove.
#pragma once

#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// In no order, and with nothing held: see `order_steps` and `set_holds`.
std::vector<Step> list_steps(const Inventory& inventory);

// The Node as an update leaves it: with the wanted metadata, and with a removal that was called off undone.
Node updated_node(const Node& node, const NodeMetadata& wanted);

}  // namespace repool::diff
