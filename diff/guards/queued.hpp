// The wait of a node that only awaits its turn.
#pragma once

#include <string>

#include "model/plan.hpp"

namespace repool::diff {

inline Wait queued(const std::string& node, const std::string& until) {
  return {node, wait_reasons::queued, "node " + node + " waits until " + until};
}

inline Wait queued(const Step& step, const std::string& until) { return queued(step.node.name, until); }

}  // namespace repool::diff
