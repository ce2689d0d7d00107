// The steps of a plan that can be taken now, each with the machine and the Node that it acts on.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "apply/nodes/action_context.hpp"
#include "apply/pass/reconcile_request.hpp"
#include "model/observed.hpp"
#include "model/plan.hpp"

namespace repool::apply {

// It points into the plan and the observation.
struct NodeAction {
  const Step* step = nullptr;
  const Machine* machine = nullptr;
  const Node* node = nullptr;
  const HostState* host = nullptr;

  const std::string& name() const { return step->node.name; }
  // For a step that removes its node.
  const RemoveNode& remove() const { return step->get<RemoveNode>(); }
};

struct NodeEdit {
  const Node* before = nullptr;
  Node after;
  std::string summary;  // Empty for bookkeeping.

  bool uncordons() const { return before->unschedulable && !after.unschedulable; }
};

struct Work {
  std::vector<NodeEdit> edits;        // They disrupt nothing, and come before all else.
  std::vector<NodeAction> deletions;  // Removals that need no drain.
  std::vector<NodeAction> creations;  // Also those that are held, but whose hosts can be prepared.
  std::vector<NodeAction> drains;
  std::vector<NodeAction> in_place;
  std::vector<NodeAction> reinstatements;
  std::vector<NodeAction> restarts;
  std::vector<NodeAction> etcd_upgrades;
  std::vector<NodeAction> approvals;
  std::vector<NodeAction> backups;
  std::vector<std::string> unmarked;  // Nodes that are down, and whose data has yet to be noted on them.
  std::vector<const ClusterStep*> addons;
  std::vector<const ClusterStep*> firewalls;
  bool update_mesh = false;
  bool encrypt_secrets = false;
  bool gates = false;    // Some gate state has to be ended or undone.
  bool volumes = false;  // Some move of a local volume has to go on.

  bool empty() const {
    return edits.empty() && deletions.empty() && creations.empty() && drains.empty() && in_place.empty() &&
           reinstatements.empty() && restarts.empty() && etcd_upgrades.empty() && approvals.empty() &&
           backups.empty() && !encrypt_secrets && unmarked.empty() && !update_mesh && !gates && !volumes &&
           addons.empty() && firewalls.empty();
  }
};

Work ready_work(const ClusterPlan& plan, const ClusterObservation& observation);

// The removals of old nodes whose successors are about to be made.
std::vector<NodeAction> imminent_age_removals(const ClusterPlan& plan, const ClusterObservation& observation);

// The nodes whose work in place is held, or is over but for putting them back.
std::set<std::string> paused_in_place(const ClusterPlan& plan);

void make_edits(Pass& pass, const std::vector<NodeEdit>& edits);
// Approves certificates, puts API servers back, and brings the mesh and the proxies up to date.
void run_host_tasks(Pass& pass, const ActionContext& context, const Work& work);

// Whether the commit at work, the risks that it accepts, and the machines about to be made, with their
// addresses and pinned keys, are on record, as they must be before any is made. Likewise the marks of a
// Node that is about to be deleted before its machine.
bool is_announced(const Work& work, const ClusterRecord* stored, const ClusterRecord& current,
                  const SourceRevision& source_revision);

}  // namespace repool::apply
