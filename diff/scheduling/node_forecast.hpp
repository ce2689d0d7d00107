// What a node will be like, before it exists.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

class NodeForecast {
 public:
  explicit NodeForecast(const Inventory& inventory);

  // Both take a step that creates a node. Nothing, or empty, if it is not known.
  std::optional<Resources> allocatable(const Step& step) const;
  std::string architecture(const Step& step) const;

 private:
  // Machines of one build have the same size: a provider and a server type with its machineSpec, or one host.
  using Build = std::tuple<std::string, std::string, int, int, int>;

  static Build build_of(const MachineIdentity& node, const MachineSpec& spec);
  const Node* similar_node_of(const Step& step) const;
  const InstanceTypeInfo* offer_for(const Step& step) const;

  const Inventory& inventory_;
  std::map<Build, const Node*> classes_;
  std::int64_t most_pods_ = 0;
};

}  // namespace repool::diff
