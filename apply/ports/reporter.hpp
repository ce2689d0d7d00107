// The port to whoever is watching. Calls may come from several threads.
#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"

namespace repool::apply {

struct NodeProgress {
  std::string node;
  Action action = Action::CreateNode;
  std::string state;
  bool held = false;  // Nothing is being done to it now.
  bool operator==(const NodeProgress&) const = default;
};

class Reporter {
 public:
  virtual ~Reporter() = default;

  // `cluster` is empty where there is no manifest to name it.
  virtual void note(const std::string& cluster, const std::string& text) = 0;
  virtual void warn(const std::string& cluster, const std::string& text) = 0;
  // The nodes that still have work, in place of those shown for this cluster before.
  virtual void show(const std::string& cluster, const std::vector<NodeProgress>& nodes) = 0;
};

}  // namespace repool::apply
