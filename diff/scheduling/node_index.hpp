// The sites in a row, with those that no pod can tell apart side by side, so that a rule is tried once for
// each kind of site.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "diff/workloads/node_affinity.hpp"
#include "diff/workloads/snapshot.hpp"

namespace repool::diff {

// The sites from `begin`, up to but without `end`.
struct SiteSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_one() const { return begin + 1 == end; }
};

// Where some rules let a pod go.
struct Reach {
  // Each holds those before it: it is better to rest on a doubt than to change architecture. The preferred
  // have no PreferNoSchedule taint for the pod, which outweighs any room in the scheduler's scores.
  enum Circle { Preferred, Certain, Doubtful, Foreign, ForeignAndDoubtful };
  std::array<std::vector<SiteSpan>, 5> circles;
  std::size_t size = 0;                         // Of the widest.
  std::set<std::string> planned_architectures;  // In the widest.
  Fit best_fit = Fit::WrongLabels;
  const Site* nearest = nullptr;  // A site that has the best fit.

  bool touches(Circle circle, SiteSpan span) const;
  bool has(Circle circle, std::size_t site) const { return touches(circle, {site, site + 1}); }
};

// The domains into which one label divides the sites. A domain goes by its first site.
struct Topology {
  std::vector<std::optional<std::size_t>> domains;  // By site. Nothing for one that lacks the label.
  bool is_own = false;                              // No two sites are in one domain.
  bool may_appear = false;                          // Some site may yet get the label.
};

class SiteIndex {
 public:
  // `keys` are all the labels that pods look at, be it as topology.
  SiteIndex(const std::vector<Site>& sites, std::set<std::string> keys);

  std::size_t size() const { return sites_.size(); }
  const Site& operator[](std::size_t index) const { return *sites_[index]; }
  std::optional<std::size_t> find(std::string_view name) const;
  const Reach& reach_of(const NodeRules& rules);
  const Topology& topology_of(const std::string& key);

  // Whether its sites differ in nothing that pods look at, but for their own labels.
  bool is_alike(SiteSpan span) const { return kind_of_[span.begin] == kind_of_[span.end - 1]; }
  // Whether no two sites have the same value for it, as with the host name.
  bool is_own_label(const std::string& key) const { return own_labels_.contains(key); }
  bool may_appear(const std::string& key) const { return unknown_labels_.contains(key); }
  // Each value that the label has, with the first site that has it.
  const std::map<std::string, std::size_t>& values_of(const std::string& key) const {
    return values_.at(key);
  }
  // Of any node with these labels. Nothing if no site is in it.
  std::optional<std::size_t> domain_of(const std::string& key, const StringMap& labels) const;

 private:
  using Sites = std::set<std::size_t>;
  std::optional<Sites> sites_named_by(const Selector& selector) const;
  std::optional<Sites> sites_named_by(const std::vector<NodeTerm>& terms) const;
  std::optional<Sites> sites_named_by_volume(const NodeRules& rules) const;
  std::vector<SiteSpan> spans_to_try(const NodeRules& rules) const;

  std::vector<const Site*> sites_;
  std::vector<SiteSpan> kinds_;
  std::vector<std::size_t> kind_of_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::map<std::string, std::map<std::string, std::size_t>> values_;
  std::set<std::string> own_labels_;
  std::set<std::string> unknown_labels_;
  std::map<NodeRules, Reach> reaches_;
  std::map<std::string, Topology> topologies_;
};

}  // namespace repool::diff
