#include "diff/scheduling/resource_tree.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace repool::diff {
namespace {

constexpr std::int64_t boundless_room = std::numeric_limits<std::int64_t>::max() / 2;
// Among more, a good candidate will do, as it does for the scheduler.
constexpr std::size_t most_candidates_ranked = 100;

// A core weighs about as much as 4 GiB.
std::int64_t scarcer_of(std::int64_t milli_cpu, std::int64_t memory) {
  return std::min(milli_cpu, memory >> 22);
}

ResourceTree::Amounts amounts_in(const Resources& given, const std::vector<std::string>& others,
                                 std::int64_t missing) {
  ResourceTree::Amounts amounts{given.milli_cpu, given.memory, given.pods};
  for (const auto& name : others) {
    const auto found = given.other.find(name);
    amounts.others.push_back(found == given.other.end() ? missing : found->second);
  }
  return amounts;
}

}  // namespace

// A priority queue that puts off its sorting, since most searches end before they come back to a lead.
class ResourceTree::BranchQueue {
 public:
  BranchQueue() { branches_.reserve(64); }

  bool empty() const { return branches_.empty(); }
  void push(const RankedBranch& ranked) { branches_.push_back(ranked); }
  RankedBranch pop_best() {
    while (heap_size_ < std::ssize(branches_))
      std::push_heap(branches_.begin(), branches_.begin() + ++heap_size_);
    std::pop_heap(branches_.begin(), branches_.end());
    const auto best = branches_.back();
    branches_.pop_back();
    --heap_size_;
    return best;
  }

 private:
  std::vector<RankedBranch> branches_;
  std::ptrdiff_t heap_size_ = 0;
};

ResourceTree::ResourceTree(const CandidateIndex& candidates, std::vector<std::string> others)
    : others_(std::move(others)),
      candidate_count_(candidates.size()),
      first_leaf_(std::bit_ceil(candidates.size())),
      tree_(2 * first_leaf_),
      free_others_(first_other(tree_.size()), -1) {
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const auto& candidate = candidates[index];
    const auto free =
        candidate.allocatable
            ? amounts_in(*candidate.allocatable, others_, candidate.planned ? boundless_room : 0)
            : amounts_in({boundless_room, boundless_room, boundless_room}, others_, boundless_room);
    tree_[first_leaf_ + index] = {.milli_cpu = free.milli_cpu,
                                  .memory = free.memory,
                                  .pods = free.pods,
                                  .cpu_size = std::max(static_cast<double>(free.milli_cpu), 1.0),
                                  .memory_size = std::max(static_cast<double>(free.memory), 1.0)};
    std::ranges::copy(free.others, free_others_.data() + first_other(first_leaf_ + index));
    refresh(index);
  }
}

ResourceTree::Amounts ResourceTree::demand_of(const Resources& requests) const {
  auto demand = amounts_in(requests, others_, 0);
  demand.pods = 1;
  return demand;
}

std::vector<std::pair<std::string, ResourceTree::Amounts>> ResourceTree::parts_of(
    const Amounts& demand) const {
  std::vector<std::pair<std::string, Amounts>> parts;
  const auto add = [&](const std::string& name) -> Amounts& {
    return parts.emplace_back(name, nothing()).second;
  };
  add("cpu").milli_cpu = demand.milli_cpu;
  add("memory").memory = demand.memory;
  add("pods").pods = demand.pods;
  for (std::size_t other = 0; other < others_.size(); ++other)
    add(others_[other]).others[other] = demand.others[other];
  return parts;
}

void ResourceTree::take(std::size_t candidate, const Amounts& demand) {
  const auto lessen = [](std::int64_t& free, std::int64_t amount) { free -= std::min(free, amount); };
  auto& leaf = tree_[first_leaf_ + candidate];
  lessen(leaf.milli_cpu, demand.milli_cpu);
  lessen(leaf.memory, demand.memory);
  lessen(leaf.pods, demand.pods);
  for (std::size_t other = 0; other < others_.size(); ++other)
    lessen(free_others_[first_other(first_leaf_ + candidate) + other], demand.others[other]);
  refresh(candidate);
}

void ResourceTree::give_back(std::size_t candidate, const Amounts& demand) {
  auto& leaf = tree_[first_leaf_ + candidate];
  leaf.milli_cpu += demand.milli_cpu;
  leaf.memory += demand.memory;
  leaf.pods += demand.pods;
  for (std::size_t other = 0; other < others_.size(); ++other)
    free_others_[first_other(first_leaf_ + candidate) + other] += demand.others[other];
  refresh(candidate);
}

inline double ResourceTree::Branch::lesser_share(std::int64_t of_cpu, std::int64_t of_memory) const {
  return std::min(static_cast<double>(of_cpu) / cpu_size, static_cast<double>(of_memory) / memory_size);
}

// The scheduler's scores for an empty node and for a balanced one add up to the lesser share that is left.
// The places break affinity terms, so that pods with no requests spread too.
inline double ResourceTree::Branch::emptiness_after(std::int64_t used_cpu, std::int64_t used_memory) const {
  const auto places = std::min<std::int64_t>(pods, 1000);
  return lesser_share(milli_cpu - used_cpu, memory - used_memory) + static_cast<double>(places) / 1e6;
}

void ResourceTree::refresh(std::size_t candidate) {
  auto& leaf = tree_[first_leaf_ + candidate];
  leaf.scarcer = leaf.pods > 0 ? scarcer_of(leaf.milli_cpu, leaf.memory) : -1;
  leaf.emptiness = leaf.emptiness_after(0, 0);
  auto branch = (first_leaf_ + candidate) / 2;
  while (branch > 0 && update_from_children(branch)) branch /= 2;
}

bool ResourceTree::update_from_children(std::size_t branch) {
  const auto& left = tree_[2 * branch];
  const auto& right = tree_[2 * branch + 1];
  const Branch highest{std::max(left.milli_cpu, right.milli_cpu),
                       std::max(left.memory, right.memory),
                       std::max(left.pods, right.pods),
                       std::max(left.scarcer, right.scarcer),
                       std::max(left.emptiness, right.emptiness),
                       std::max(left.cpu_size, right.cpu_size),
                       std::max(left.memory_size, right.memory_size)};
  bool changed = tree_[branch] != highest;
  tree_[branch] = highest;
  for (std::size_t other = 0; other < others_.size(); ++other) {
    const auto most = std::max(free_others_[first_other(2 * branch) + other],
                               free_others_[first_other(2 * branch + 1) + other]);
    changed |= std::exchange(free_others_[first_other(branch) + other], most) != most;
  }
  return changed;
}

inline bool ResourceTree::has_room(std::size_t branch, const Amounts& demand) const {
  const auto& room = tree_[branch];
  if (demand.pods > 0 && room.scarcer < scarcer_of(demand.milli_cpu, demand.memory)) return false;
  return room.milli_cpu >= demand.milli_cpu && room.memory >= demand.memory && room.pods >= demand.pods &&
         std::equal(demand.others.begin(), demand.others.end(), free_others_.data() + first_other(branch),
                    std::less_equal());
}

inline ResourceTree::RankedBranch ResourceTree::rank_branch(std::size_t branch, NodeRange span,
                                                            const Amounts& demand) const {
  const auto& room = tree_[branch];
  return {span.is_one() ? room.emptiness_after(demand.milli_cpu, demand.memory)
                        : room.emptiness - room.lesser_share(demand.milli_cpu, demand.memory),
          span, branch};
}

void ResourceTree::search(const Amounts& demand, const std::function<bool(NodeRange)>& may_suit,
                          const std::function<bool(std::size_t)>& use) const {
  BranchQueue queue;
  const auto keep = [&](std::size_t branch, NodeRange span) {
    if (has_room(branch, demand)) queue.push(rank_branch(branch, span, demand));
  };
  keep(1, {0, first_leaf_});
  while (!queue.empty()) {
    auto ranked = queue.pop_best();
    while (may_suit({ranked.span.begin, std::min(ranked.span.end, candidate_count_)})) {
      const auto [rank, span, branch] = ranked;
      if (span.is_one()) {
        if (!use(span.begin)) return;
        keep(branch, span);
        break;
      }
      const auto middle = (span.begin + span.end) / 2;
      auto better = rank_branch(2 * branch, {span.begin, middle}, demand);
      auto worse = rank_branch(2 * branch + 1, {middle, span.end}, demand);
      if (better < worse) std::swap(better, worse);
      if (!has_room(better.branch, demand)) {
        if (!has_room(worse.branch, demand)) break;
        better = worse;
      } else if (has_room(worse.branch, demand)) {
        queue.push(worse);
      }
      if (candidate_count_ <= most_candidates_ranked) {
        queue.push(better);
        break;
      }
      ranked = better;
    }
  }
}

}  // namespace repool::diff
