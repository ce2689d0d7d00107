// What becomes of a preflight's blockers: one that is not accepted is waited for, or refuses the commit.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diff/state/inventory.hpp"
#include "model/plan.hpp"

namespace repool::diff {

// For the wait that it causes.
std::string with_remedy(const Risk& risk);

// Makes warnings of those that a refusal would not help: their rollout has begun, or their nodes are locked.
void await_risks(const Inventory& inventory, const std::vector<Step>& steps, std::vector<Risk>& risks);

// Whether all blockers are about nodes that hold data, which new nodes could take.
bool is_refused_for_data(const Inventory& inventory, const std::vector<Risk>& risks);

// Blockers first, and then by name.
void sort_risks(std::vector<Risk>& risks);

// For a status and a pull request, which cannot take thousands of one kind.
void fold_risks(std::vector<Risk>& risks);

// The steps that awaited risks hold. It refers to the risks.
class RiskHolds {
 public:
  RiskHolds(const Inventory& inventory, const std::vector<Risk>& risks);

  // For a step that nothing else holds.
  std::optional<Wait> hold_of(const Step& step);
  // Why a node is neither drained nor deleted: it holds data.
  std::optional<Wait> data_hold(const std::string& node) const;
  // Those of the whole cluster, for the risks that have queued a step.
  std::vector<Wait> waits() const;

 private:
  bool brings_version(const Step& step, const NodeState* state) const;
  Wait queue(const Step& step, const Risk& risk);

  const Inventory& inventory_;
  bool replaces_for_version_;
  std::map<std::string, const Risk*> by_node_;    // They hold that node's drain from beginning.
  std::map<std::string, const Risk*> stranding_;  // They stop that node's drain, and keep all from beginning.
  std::map<std::string_view, const Risk*> data_;
  const Risk* of_version_ = nullptr;
  std::vector<const Risk*> queuing_;
};

}  // namespace repool::diff
