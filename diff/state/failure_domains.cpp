#include "diff/state/failure_domains.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace repool::diff {
namespace {

std::vector<std::string> domains_of(const FailureDomains::Entry& node) {
  // A pool can serve in both roles.
  std::vector domains{fmt::format("{} pool {}", to_string(node.identity->role), node.identity->pool)};
  if (node.labels == nullptr) return domains;
  for (const auto& [noun, key] : {std::pair{"zone", "topology.kubernetes.io/zone"},
                                  std::pair{"region", "topology.kubernetes.io/region"},
                                  std::pair{"provider", "claudie.io/provider-instance"}}) {
    if (const auto label = node.labels->find(key); label != node.labels->end())
      domains.push_back(fmt::format("{} {}", noun, label->second));
  }
  return domains;
}

}  // namespace

FailureDomains::FailureDomains(const std::vector<Entry>& nodes) {
  const auto down = std::ranges::count(nodes, true, &Entry::down);
  if (down <= 1) return;
  if (down * 3 > std::ssize(nodes)) {
    of_cluster_ = fmt::format("{} of {} nodes are down", down, nodes.size());
    return;
  }
  struct Count {
    int all = 0;
    int down = 0;
  };
  std::map<std::string, Count> counts;
  for (const auto& node : nodes) {
    for (const auto& domain : domains_of(node)) {
      ++counts[domain].all;
      if (node.down) ++counts[domain].down;
    }
  }
  for (const auto& node : nodes) {
    if (!node.down) continue;
    for (const auto& domain : domains_of(node)) {
      const auto& count = counts.at(domain);
      if (count.down <= 1 || count.down * 2 <= count.all) continue;
      by_node_.emplace(node.identity->name,
                       fmt::format("{} of the {} nodes of {} are down", count.down, count.all, domain));
    }
  }
}

std::string FailureDomains::around(const std::string& node) const {
  const auto own = by_node_.find(node);
  return own == by_node_.end() ? of_cluster_ : own->second;
}

}  // namespace repool::diff
