#include "apply/reconcile/rollout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "apply/drain/moved_workloads.hpp"
#include "apply/nodes/create.hpp"
#include "apply/nodes/delete.hpp"
#include "apply/nodes/drain_and_delete.hpp"
#include "apply/nodes/etcd_changes.hpp"
#include "apply/nodes/in_place.hpp"
#include "apply/nodes/restart.hpp"
#include "apply/pass/wait_log.hpp"
#include "apply/reconcile/canary_judge.hpp"
#include "apply/reconcile/kept_drains.hpp"
#include "apply/status/acceptances.hpp"
#include "apply/status/conditions.hpp"
#include "apply/status/network_policies.hpp"
#include "diff/diff.hpp"
#include "diff/state/node_markers.hpp"
#include "diff/state/records.hpp"
#include "model/text.hpp"

namespace repool::apply {

Rollout::Rollout(const Ports& ports, const ReconcileRequest& request, const std::string& cluster,
                 StatusWriter& status)
    : ports_(ports),
      request_(request),
      name_(cluster),
      status_(status),
      spec_(diff::find_spec(request.desired, cluster)),
      policy_(spec_ == nullptr ? Policy() : spec_->policy),
      observer_(ports),
      gates_(policy_.gates, false) {
  drain_memory_.runs_containers = target_of(request.source_revision) != Target::Sandbox;
}

// Whether it added to the observation what the plan shows to be needed.
bool Rollout::learn_more(Cluster& api) {
  return preflight_reader_.extend(api, plan_, observed_.observation) ||
         (is_applied() &&
          (local_data_.extend(api, observer_.inspector(), plan_, policy_, observed_.observation) ||
           checks_.extend(api, plan_, observed_.observation)));
}

// A firewall may be why the cluster does not answer. Returns whether there is one to change.
bool Rollout::plan_firewalls_only() {
  const auto target = target_of(request_.source_revision);
  ClusterObservation seen{.at = ports_.clock.now(), .cloud = observer_.last_surveyed()};
  auto plan = diff::plan_firewalls_only({name_, request_.desired, status_.current(), seen, target});
  if (!has_steps(plan)) return false;
  observed_ = {std::move(seen)};
  plan_ = std::move(plan);
  // The rest stays as it is: nothing else of the commit has been judged by the cluster.
  auto record = record_or_blank(status_.current(), name_);
  record.providers.merge(diff::providers_to_record(*spec_, target));
  status_.set(std::move(record));
  return true;
}

void Rollout::observe() {
  while (observe_once()) checks_.forget_yes();
}

// Returns whether the canary has reached another stage, which gives another plan.
bool Rollout::observe_once() {
  canary_wait_.reset();
  try {
    observed_ = observer_.observe({name_, spec_, status_.current()});
  } catch (const Unavailable&) {
    if (!plan_firewalls_only()) throw;
    is_cut_off_ = true;
    return false;
  }
  is_cut_off_ = false;
  if (volumes_.take_changes()) preflight_reader_ = {};
  const diff::ClusterInput input{name_, request_.desired, status_.current(), observation(),
                                 target_of(request_.source_revision)};
  do {
    plan_ = diff::plan_cluster(input);
  } while (observed_.api && learn_more(*observed_.api));
  if (is_applied() && spec_ != nullptr && observed_.api) {
    gates_.observe(*observed_.api, observation().nodes, paused_in_place(plan_));
    volumes_.observe(*observed_.api, plan_, observation());
  }
  // Nothing of a commit that is refused, or only checked, may pass for applied.
  auto record = is_applied() || plan_.creates_only || (!is_refused(plan_) && !has_work(plan_))
                    ? diff::updated_record(input, plan_)
                    : record_or_blank(input.record, name_);
  if (observed_.api && spec_ != nullptr) data_recorder_.update(*observed_.api, observation(), record);
  if (!is_refused(plan_)) diff::follow(record, request_.source_revision);
  record.risks = plan_.risks;
  record.updates = plan_.updates;
  record.suspended = plan_.schedule.suspended;
  if (is_applied()) {
    record.acceptances = acceptances_for(record, input.record, request_.source_revision);
    record.gates = gates_.records(record.gates);
  }
  if (spec_ != nullptr && observed_.api && input.target == Target::Real)
    note_network_policies(*spec_, observation(), record);
  follow_moved_workloads(record);
  surge_cleanup_.observe(spec_ == nullptr || plan_.checks_only ? nullptr : observed_.api.get(),
                         observation().nodes, plan_, is_applied());
  if (!moved_wait_ && is_applied()) moved_wait_ = surge_cleanup_.wait();
  const bool is_new_stage = is_applied() && follow_canary(record);
  status_.set(std::move(record));
  return is_new_stage;
}

bool Rollout::follow_canary(ClusterRecord& record) {
  record.rollout = plan_.rollout.record;
  if (!record.rollout) return false;
  if (record.rollout->commit.empty()) record.rollout->commit = request_.source_revision.commit;
  auto& canary = record.rollout->canary;
  if (!canary || !canary->is_under_way() || !plan_.rollout.canary || !observed_.api || policy_.suspended)
    return false;
  const auto before = std::pair(canary->stage, canary->since);
  canary_wait_ = judge_canary({plan_, observation(), policy_, has_step_waits_ ? &step_waits_ : nullptr},
                              *observed_.api, drain_memory_, *canary);
  return std::pair(canary->stage, canary->since) != before;
}

bool Rollout::has_unstored_progress() const {
  const auto* stored = status_.stored();
  const auto* current = status_.current();
  return stored != nullptr && current != nullptr && stored->rollout != current->rollout;
}

bool Rollout::only_person_left() const {
  using namespace wait_reasons;
  static constexpr std::array restful{approval, halted, queued, locked, outside_window, local_volume, risk};
  const auto* record = status_.current();
  if (!plan_.rollout.canary || record == nullptr || !record->rollout || !record->rollout->canary)
    return false;
  const auto& canary = *record->rollout->canary;
  return (canary.stage == CanaryStage::Halted ||
          (canary.stage == CanaryStage::AwaitingApproval && !canary.failing_since)) &&
         std::ranges::all_of(waits(),
                             [](const Wait& wait) { return std::ranges::count(restful, wait.reason) > 0; });
}

void Rollout::follow_moved_workloads(ClusterRecord& record) {
  moved_wait_.reset();
  if (!is_applied()) return;
  update_moved_workloads(status_.current(), plan_, observation().nodes, record);
  drain_memory_.moved = record.moved_workloads;
  drain_memory_.is_revert = std::ranges::any_of(plan_.steps, is_superseded);
  if (has_work(plan_)) return;
  if (observed_.api && spec_ != nullptr)
    moved_wait_ = moved_workloads_wait(*observed_.api, observation().nodes, drain_memory_, policy_.drain);
  if (!moved_wait_) record.moved_workloads.clear();
}

void Rollout::forget() {
  observer_.forget();
  gates_.forget();
  checks_.forget_yes();
  volumes_.forget();
}

bool Rollout::only_status_left() const {
  if (!plan_.creates_only)
    return !is_applied() || (!has_work(plan_) && !gates_.has_work() && !volumes_.has_moves() && !moved_wait_);
  return std::ranges::none_of(plan_.steps, [](const Step& step) {
    return step.action() == Action::CreateNode && (!step.hold || step.hold->reason != wait_reasons::queued);
  });
}

RolloutWork Rollout::ready_work() const {
  auto work = apply::ready_work(plan_, observation());
  work.gates = gates_.has_work();
  work.volumes = is_applied() && volumes_.has_work();
  work.addons = addons_.ready_steps(plan_, observation());
  if (observed_.api && spec_ != nullptr && !plan_.schedule.suspended)
    work.unmarked = data_recorder_.unmarked(observation().nodes);
  const auto& rollout = plan_.rollout.record;
  if (!is_applied() || !rollout || !rollout->canary || plan_.schedule.suspended) return {std::move(work)};
  add_halt_edits(plan_, observation().nodes, work.edits);
  return {std::move(work), rollout->canary->stage == CanaryStage::Returning && observed_.api};
}

void Rollout::act(Pass& pass, const RolloutWork& ready) {
  const auto& work = ready.steps;
  const bool has_reached_drains = ready.empty() || take_actions(pass, work, ready.returns_pods);
  has_step_waits_ |= has_reached_drains;
  if (pass.has_changed()) checks_.forget_yes();
  auto waits = pass.waits();
  // A run may end after any pass, and its status has to say what the drains wait for.
  for (auto& wait : step_waits_) {
    const auto is_its_node = [&](const NodeAction& action) { return action.name() == wait.node; };
    if (!has_reached_drains &&
        (std::ranges::any_of(work.drains, is_its_node) || std::ranges::any_of(work.in_place, is_its_node)))
      waits.push_back(std::move(wait));
  }
  step_waits_ = std::move(waits);
}

void Rollout::update_firewalls(Pass& pass, const Work& work) {
  Tasks tasks;
  for (const auto* step : work.firewalls) {
    tasks.emplace_back([this, &pass, step] {
      observer_.forget();
      ports_.machines.update_firewalls(name_, step->name, step->as<UpdateFirewall>()->sources,
                                       pass.only_while());
      pass.did(fmt::format("updated the firewalls at provider {}: {}", step->name, step->reason));
    });
  }
  pass.change(tasks);
}

void Rollout::drain(Pass& pass, const ActionContext& context, const std::vector<NodeAction>& actions) {
  std::vector<NodeAction> removals;
  std::vector<NodeAction> canaries;
  for (const auto& action : actions) (action.remove().keeps_machine ? canaries : removals).push_back(action);
  drain_and_remove(pass, context, removals, policy_, drain_memory_);
  if (canaries.empty() || pass.has_changed()) return;
  const auto drained = drain_canaries(pass, context, canaries, policy_, drain_memory_);
  if (drained.empty()) return;
  for (auto& node : status_.canary().nodes) {
    if (!drained.contains(node.name)) continue;
    node.drained = true;
    pass.did(fmt::format("drained the canary node {}, and keeps its machine", node.name));
  }
  pass.observe_again();
}

void Rollout::give_pods_back(Pass& pass, const ActionContext& context) {
  if (!return_pods(pass, context, policy_, drain_memory_)) return;
  auto& canary = status_.canary();
  canary.stage = CanaryStage::Halted;
  pass.observe_again();
  if (plan_.rollout.reopened.empty()) return;
  std::set<std::string> keeping;
  for (const auto& pod : pass.api().workloads().pods) {
    if (plan_.rollout.record->new_nodes.contains(pod.node) && !stays_on_node(pod) && !pod.terminates_at)
      keeping.insert(pod.node);
  }
  canary.cause += keeping.empty()
                      ? ". The pods have left the new nodes"
                      : ". Some pods could not leave " + list_some({keeping.begin(), keeping.end()});
}

// Returns whether it got as far as the drains.
bool Rollout::take_actions(Pass& pass, const Work& work, bool returns_pods) {
  if (!is_announced(work, status_.stored(), *status_.current(), request_.source_revision)) {
    status_.set_phase(Phase::Progressing, remaining_steps(plan_), {});
    status_.store();
  }
  // Every other action may need the way that this opens.
  if (!work.firewalls.empty()) {
    update_firewalls(pass, work);
    return false;
  }
  // The other actions refer to Nodes as they were before these edits.
  if (!work.unmarked.empty()) {
    data_recorder_.mark(pass, work.unmarked);
    return false;
  }
  if (std::ranges::any_of(work.edits, &NodeEdit::uncordons)) drain_memory_.reopened = pass.now();
  if (!work.edits.empty()) {
    make_edits(pass, work.edits);
    return false;
  }

  const ActionContext context(ports_.machines, ports_.hosts.open({name_, spec_, status_.current()}),
                              observer_, observed_, plan_, request_.source_revision.commit, backups_, gates_);
  // First, since a pod may be down until its volume has moved.
  if (is_applied() && pass.has_api()) drain_memory_.volumes = volumes_.advance(pass, context, work.drains);
  if (pass.has_changed()) return false;
  run_host_tasks(pass, context, work);
  if (!pass.has_changed()) restart_nodes(pass, context, work.restarts);
  if (pass.has_changed()) return false;
  ports_.reporter.show(name_, progress());
  // Before nodes are made, which may need a CNI, and before drains, whose pods may need a newer driver.
  if (!work.addons.empty()) {
    addons_.take(pass, *work.addons.front(), observation().addons, observer_);
    return false;
  }
  auto joining = delete_undrained(pass, context, work.deletions, policy_, [&] {
    status_.mark_dismantled();
    status_.store();
  });
  joining.insert(joining.end(), work.creations.begin(), work.creations.end());
  create_nodes(pass, context, joining);
  drain_memory_.deleted_nodes.clear();
  for (const auto& step : plan_.steps) {
    if (outlasts_node(step)) drain_memory_.deleted_nodes.push_back(diff::deleted_node(step));
  }
  // Those may have taken long, and a drain goes on only from a fresh observation.
  const bool reaches_drains = !pass.has_changed();
  if (reaches_drains) drain(pass, context, work.drains);
  if (returns_pods && !pass.has_changed()) give_pods_back(pass, context);
  for (const auto& action : work.etcd_upgrades) {
    if (!pass.has_changed()) upgrade_etcd(pass, context, action);
  }
  for (const auto& action : work.in_place) {
    if (!pass.has_changed()) maintain_in_place(pass, context, action, policy_.drain, drain_memory_);
  }
  if (!pass.has_changed()) gates_.tend(pass);
  // Last, so that a full backup disk, or a Secret that cannot be written again, holds up no repair.
  for (const auto& action : work.backups) {
    if (!pass.has_changed()) take_scheduled_backup(pass, context, action);
  }
  if (!pass.has_changed() && work.encrypt_secrets && work.drains.empty() && work.in_place.empty())
    encrypt_secrets(pass, context);
  status_.set_gates(gates_.records(status_.current()->gates));
  status_.set_moved_workloads(drain_memory_.moved);
  return reaches_drains;
}

std::vector<NodeProgress> Rollout::progress() const { return node_progress(plan_, step_waits_); }

std::vector<Wait> Rollout::waits() const {
  auto waits = all_waits(plan_);
  for (const auto& wait : step_waits_) {
    const auto is_its_step = [&](const Step& step) { return !step.hold && step.node.name == wait.node; };
    if (wait.reason != wait_reasons::gate &&
        (std::ranges::any_of(plan_.steps, is_its_step) || plan_.rollout.returning.contains(wait.node)))
      waits.push_back(wait);
  }
  for (auto& wait : gates_.waits()) waits.push_back(std::move(wait));
  for (auto& wait : addons_.waits(plan_)) waits.push_back(std::move(wait));
  volumes_.add_waits(waits);
  if (moved_wait_) waits.push_back(*moved_wait_);
  if (canary_wait_) waits.push_back(*canary_wait_);
  return waits;
}

}  // namespace repool::apply
