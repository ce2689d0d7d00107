// One cluster's plan as of the latest observation, and the actions that take it one stage on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/drain/replicas.hpp"
#include "apply/gates/gate_runner.hpp"
#include "apply/nodes/actions.hpp"
#include "apply/nodes/data_check.hpp"
#include "apply/nodes/data_recorder.hpp"
#include "apply/pass/observer.hpp"
#include "apply/reconcile/addon_runner.hpp"
#include "apply/reconcile/check_runner.hpp"
#include "apply/reconcile/preflight_reader.hpp"
#include "apply/reconcile/surge_cleanup.hpp"
#include "apply/status/status_writer.hpp"
#include "apply/volumes/volume_mover.hpp"

namespace repool::apply {

struct RolloutWork {
  Work steps;
  bool returns_pods = false;  // After a halt.

  bool empty() const { return steps.empty() && !returns_pods; }
};

class Rollout {
 public:
  Rollout(const Ports& ports, const ReconcileRequest& request, const std::string& cluster,
          StatusWriter& status);

  // Observes, plans, and brings the status's record up to date.
  void observe();
  // For when another run may have changed the cluster.
  void forget();
  // It points into the plan and the observation.
  RolloutWork ready_work() const;
  void act(Pass& pass, const RolloutWork& ready);

  // Its work comes before the plan's, also if that is refused.
  SurgeCleanup& surge_cleanup() { return surge_cleanup_; }

  const ClusterSpec* spec() const { return spec_; }  // Null if the cluster has left the manifest.
  const ClusterPlan& plan() const { return plan_; }
  const ObservedCluster& observed() const { return observed_; }
  const Observer& observer() const { return observer_; }
  bool is_applied() const { return !is_refused(plan_) && !plan_.checks_only; }
  // Only the providers have answered, so the plan has nothing but firewall steps, and the record is as it
  // was.
  bool is_cut_off() const { return is_cut_off_; }
  bool only_status_left() const;
  bool has_pod_down_for_volume() const { return volumes_.has_pod_down(drain_memory_.evicted); }
  // A canary's progress has to be stored before any step that rests on it.
  bool has_unstored_progress() const;
  // Whether a canary has halted or awaits approval, and nothing else is worth staying for.
  bool only_person_left() const;
  std::vector<Wait> waits() const;
  std::vector<NodeProgress> progress() const;

 private:
  const ClusterObservation& observation() const { return observed_.observation; }
  bool observe_once();
  bool follow_canary(ClusterRecord& record);
  bool take_actions(Pass& pass, const Work& work, bool returns_pods);
  void drain(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions);
  void give_pods_back(Pass& pass, const ActionContext& context);
  bool plan_firewalls_only();
  void update_firewalls(Pass& pass, const Work& work);
  bool learn_more(Cluster& api);
  void follow_moved_workloads(ClusterRecord& record);

  const Ports& ports_;
  const ReconcileRequest& request_;
  const std::string& name_;
  StatusWriter& status_;
  const ClusterSpec* spec_;
  Policy policy_;
  Observer observer_;
  GateRunner gates_;
  VolumeMover volumes_{policy_};
  PreflightReader preflight_reader_;
  LocalDataSurvey local_data_;
  DataRecorder data_recorder_;
  DrainMemory drain_memory_;
  SurgeCleanup surge_cleanup_{drain_memory_, policy_.drain};
  BackupMemory backups_;
  AddonRunner addons_{request_.source_revision};
  CheckRunner checks_{policy_.checks, ports_.clock};

  ObservedCluster observed_;
  ClusterPlan plan_;
  std::vector<Wait> step_waits_;  // Of the steps that were last taken.
  std::optional<Wait> moved_wait_;
  std::optional<Wait> canary_wait_;
  bool has_step_waits_ = false;  // A pass of this run has got as far as the drains.
  bool is_cut_off_ = false;
};

}  // namespace repool::apply
