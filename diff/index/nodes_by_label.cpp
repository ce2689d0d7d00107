#include "diff/index/nodes_by_label.hpp"

#include <algorithm>

#include "model/workload.hpp"

namespace repool::diff {

NodesByLabel::NodesByLabel(const std::vector<Node>& nodes) {
  nodes_.reserve(nodes.size());
  for (const auto& node : nodes) add(node);
}

const NodesByLabel::Index& NodesByLabel::index_of(const std::string& key) const {
  const auto [entry, is_new] = indexes_.try_emplace(key);
  if (!is_new) return entry->second;
  for (const auto* node : nodes_) {
    if (key.empty()) entry->second.emplace(node->name, node);
    const auto label = node->metadata.labels.find(key);
    if (label != node->metadata.labels.end()) entry->second.emplace(label->second, node);
  }
  return entry->second;
}

// Those that the narrowest requirement leaves.
void NodesByLabel::add_candidates(const NodeTerm& term, std::vector<const Node*>& candidates) const {
  std::optional<std::vector<const Node*>> fewest;
  for (const auto* selector : {&term.fields, &term.labels}) {
    for (const auto& requirement : *selector) {
      if (requirement.op != LabelRequirement::Operator::In) continue;
      std::vector<const Node*> found;
      for (const auto* index : {&index_of(requirement.key), &index_of(keys::hostname), &index_of("")}) {
        for (const auto& value : requirement.values) {
          for (auto [entry, end] = index->equal_range(value); entry != end; ++entry)
            found.push_back(entry->second);
        }
      }
      if (!fewest || found.size() < fewest->size()) fewest = std::move(found);
    }
  }
  const auto& chosen = fewest ? *fewest : nodes_;
  candidates.insert(candidates.end(), chosen.begin(), chosen.end());
}

std::vector<const Node*> NodesByLabel::admitted_by(const std::vector<NodeTerm>& affinity) const {
  if (affinity.empty()) return nodes_;
  std::vector<const Node*> found;
  for (const auto& term : affinity) add_candidates(term, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  std::erase_if(found, [&](const Node* node) {
    return !admits(affinity, node->name, node->metadata.labels) && !is_pinned_to(affinity, *node);
  });
  return found;
}

bool NodesByLabel::admits_only(const std::vector<NodeTerm>& affinity, const Node& node) const {
  if (affinity.empty()) return false;
  const auto admitted = admitted_by(affinity);
  return admitted.size() == 1 && admitted.front()->name == node.name;
}

std::vector<NodeTerm> affinity_of(const Selector& selector, std::vector<NodeTerm> affinity) {
  if (affinity.empty() && !selector.empty()) affinity.emplace_back();
  for (auto& term : affinity) term.labels.insert(term.labels.end(), selector.begin(), selector.end());
  return affinity;
}

}  // namespace repool::diff
