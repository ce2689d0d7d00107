// The candidates in a row, with those that no pod can tell apart side by side, so that a rule is tried once
// for each kind of candidate.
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

// The candidates from `begin`, up to but without `end`.
struct NodeRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_one() const { return begin + 1 == end; }
};

// Where some rules let a pod go.
struct FeasibleNodes {
  // Each holds those before it: it is better to rest on a doubt than to change architecture. The preferred
  // have no PreferNoSchedule taint for the pod, which outweighs any room in the scheduler's scores.
  enum Confidence { Preferred, Certain, Doubtful, Foreign, ForeignAndDoubtful };
  std::array<std::vector<NodeRange>, 5> by_confidence;
  std::size_t size = 0;                         // Of the widest.
  std::set<std::string> planned_architectures;  // In the widest.
  Fit best_fit = Fit::WrongLabels;
  const CandidateNode* nearest = nullptr;  // A candidate that has the best fit.

  bool touches(Confidence confidence, NodeRange span) const;
  bool has(Confidence confidence, std::size_t candidate) const {
    return touches(confidence, {candidate, candidate + 1});
  }
};

// The domains into which one label divides the candidates. A domain goes by its first candidate.
struct Topology {
  std::vector<std::optional<std::size_t>> domains;  // By candidate. Nothing for one that lacks the label.
  bool is_own = false;                              // No two candidates are in one domain.
  bool may_appear = false;                          // Some candidate may yet get the label.
};

class CandidateIndex {
 public:
  // `keys` are all the labels that pods look at, be it as topology.
  CandidateIndex(const std::vector<CandidateNode>& candidates, std::set<std::string> keys);

  std::size_t size() const { return candidates_.size(); }
  const CandidateNode& operator[](std::size_t index) const { return *candidates_[index]; }
  std::optional<std::size_t> find(std::string_view name) const;
  const FeasibleNodes& feasible_nodes_for(const NodeRules& rules);
  const Topology& topology_of(const std::string& key);

  // Whether its candidates differ in nothing that pods look at, but for their own labels.
  bool is_alike(NodeRange span) const { return kind_of_[span.begin] == kind_of_[span.end - 1]; }
  // Whether no two candidates have the same value for it, as with the host name.
  bool is_own_label(const std::string& key) const { return own_labels_.contains(key); }
  bool may_appear(const std::string& key) const { return unknown_labels_.contains(key); }
  // Each value that the label has, with the first candidate that has it.
  const std::map<std::string, std::size_t>& values_of(const std::string& key) const {
    return values_.at(key);
  }
  // Of any node with these labels. Nothing if no candidate is in it.
  std::optional<std::size_t> domain_of(const std::string& key, const StringMap& labels) const;

 private:
  using CandidateNodes = std::set<std::size_t>;
  std::optional<CandidateNodes> candidates_named_by(const Selector& selector) const;
  std::optional<CandidateNodes> candidates_named_by(const std::vector<NodeTerm>& terms) const;
  std::optional<CandidateNodes> candidates_named_by_volume(const NodeRules& rules) const;
  std::vector<NodeRange> spans_to_try(const NodeRules& rules) const;

  std::vector<const CandidateNode*> candidates_;
  std::vector<NodeRange> kinds_;
  std::vector<std::size_t> kind_of_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::map<std::string, std::map<std::string, std::size_t>> values_;
  std::set<std::string> own_labels_;
  std::set<std::string> unknown_labels_;
  std::map<NodeRules, FeasibleNodes> reaches_;
  std::map<std::string, Topology> topologies_;
};

}  // namespace repool::diff
