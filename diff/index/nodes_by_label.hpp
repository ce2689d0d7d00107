// Finds the nodes that a node affinity admits, without trying each of them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.hpp"

namespace repool::diff {

// It refers to the nodes. A label's key is indexed when it is first asked for.
class NodesByLabel {
 public:
  explicit NodesByLabel(const std::vector<Node>& nodes);
  // Before any other call.
  void add(const Node& node) { nodes_.push_back(&node); }

  // Also a node that it pins by name under a driver's own key, which the Node may not have yet, or any more.
  std::vector<const Node*> admitted_by(const std::vector<NodeTerm>& affinity) const;
  bool admits_only(const std::vector<NodeTerm>& affinity, const Node& node) const;

 private:
  using Index = std::multimap<std::string_view, const Node*>;
  // By the values of that label; for no key, by name.
  const Index& index_of(const std::string& key) const;
  void add_candidates(const NodeTerm& term, std::vector<const Node*>& candidates) const;

  std::vector<const Node*> nodes_;
  mutable std::map<std::string, Index> indexes_;
};

// A pod's node selector and node affinity as one.
std::vector<NodeTerm> affinity_of(const Selector& selector, std::vector<NodeTerm> affinity);

}  // namespace repool::diff
