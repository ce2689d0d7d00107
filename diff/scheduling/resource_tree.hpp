// How much room each candidate has left, in a tree that finds one with enough without trying them all.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "diff/scheduling/candidate_index.hpp"

namespace repool::diff {

// It may be copied.
class ResourceTree {
 public:
  struct Amounts {
    std::int64_t milli_cpu = 0;
    std::int64_t memory = 0;
    std::int64_t pods = 0;
    std::vector<std::int64_t> others;
  };

  // `others` are the resources that it keeps track of, besides CPU, memory and places for pods.
  ResourceTree(const CandidateIndex& candidates, std::vector<std::string> others);

  Amounts demand_of(const Resources& requests) const;
  // Each resource's name, with a demand for that alone.
  std::vector<std::pair<std::string, Amounts>> parts_of(const Amounts& demand) const;
  Amounts nothing() const { return {.others = std::vector<std::int64_t>(others_.size())}; }
  // No more than there is.
  void take(std::size_t candidate, const Amounts& demand);
  void give_back(std::size_t candidate, const Amounts& demand);

  // Offers `use` the candidate that would be left emptiest, again and again, until `use` returns false or
  // none has room. A span that `may_suit` has refused is never asked about again.
  void search(const Amounts& demand, const std::function<bool(NodeRange)>& may_suit,
              const std::function<bool(std::size_t)>& use) const;

 private:
  // Each figure is the highest of any candidate below it.
  struct Branch {
    std::int64_t milli_cpu = -1;
    std::int64_t memory = -1;
    std::int64_t pods = -1;
    // The scarcer of CPU and memory. It rules out a branch whose candidates have run out of one or the other.
    std::int64_t scarcer = -1;
    double emptiness = 0;
    double cpu_size = 1;
    double memory_size = 1;

    double lesser_share(std::int64_t of_cpu, std::int64_t of_memory) const;
    double emptiness_after(std::int64_t used_cpu, std::int64_t used_memory) const;  // Of a candidate.
    bool operator==(const Branch&) const = default;
  };

  // A branch that may have room, ranked by the emptiest that any of its candidates could be left.
  struct RankedBranch {
    double rank = 0;
    NodeRange span;
    std::size_t branch = 0;
    // Among equals the search goes deep rather than wide.
    bool operator<(const RankedBranch& other) const {
      return std::tie(rank, other.span.begin) < std::tie(other.rank, span.begin);
    }
  };

  class BranchQueue;

  bool has_room(std::size_t branch, const Amounts& demand) const;
  RankedBranch rank_branch(std::size_t branch, NodeRange span, const Amounts& demand) const;
  std::size_t first_other(std::size_t branch) const { return branch * others_.size(); }
  void refresh(std::size_t candidate);
  // Whether that changed it.
  bool update_from_children(std::size_t branch);

  std::vector<std::string> others_;
  std::size_t candidate_count_;
  std::size_t first_leaf_ = 1;
  std::vector<Branch> tree_;               // From 1; the children of N are 2N and 2N + 1.
  std::vector<std::int64_t> free_others_;  // Of each branch in turn.
};

}  // namespace repool::diff
