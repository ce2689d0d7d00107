#include "apply/nodes/delete.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/drain/eviction_filter.hpp"
#include "apply/drain/volumes.hpp"
#include "apply/nodes/data_check.hpp"
#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/etcd_quorum.hpp"
#include "model/identity.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

bool is_dismantling(const Job& job) {
  return job.step->removal == Removal::Destroy && job.step->node.role == Role::Control;
}

bool may_delete(Pass& pass, const Job& job) {
  if (!pass.has_api()) return true;
  if (job.node == nullptr) return pass.still_has_no_node(job.name());
  const auto fresh = pass.read_unlocked(*job.node);
  // Uncordoned since its drain, it may have new pods.
  return fresh && (fresh->unschedulable || job.step->removal == Removal::Destroy);
}

void destroy_machine(Pass& pass, const Plant& plant, const Job& job, std::function<bool()> is_still_allowed) {
  plant.machines().destroy(*job.machine, pass.only_while(std::move(is_still_allowed)));
  const bool is_host = is_host_hash(job.step->node.spec_hash);
  pass.did(job.node, event_reasons::machine_removed,
           fmt::format("{} {}: {}", is_host ? "released the host of" : "deleted machine", job.name(),
                       job.step->reason));
}

// A destroy may be called off, and nothing would then explain the member of a machine that has gone.
void remove_destroyed_member(Pass& pass, const Plant& plant, const Job& job) {
  const auto etcd = plant.hosts().connect_etcd(plant.plan.name);
  const auto members = etcd->members();
  const auto* member = diff::member_of(members, job.name());
  if (member == nullptr) return;
  if (job.node == nullptr ? !pass.still_has_no_node(job.name()) : !pass.read_unlocked(*job.node)) return;
  etcd->remove_member(*member);
  pass.did(fmt::format("removed etcd member {:x} of {}", member->id, job.name()));
}

void delete_node(Pass& pass, const Plant& plant, const Job& job) {
  if (!leave_control_plane(pass, plant, job) || job.node == nullptr) return;
  if (is_dismantling(job)) remove_destroyed_member(pass, plant, job);
  const auto fresh = pass.read_unlocked(*job.node);
  if (!fresh) return;
  if (pass.api().delete_node(*fresh))
    return pass.did(job.node, event_reasons::removed, fmt::format("deleted Node {}", job.name()));
  wait_for_finalizer(pass, *fresh, "has no machine now");
}

bool is_healthy_voter(const diff::Membership& members, const Job& job) {
  const auto* member = diff::member_of(members, job.name());
  return member != nullptr && member->healthy;
}

// Those that the API does not need go first. So it lasts as long as it can, and none of them revives it.
const Job& next_to_dismantle(const std::vector<const Job*>& jobs, const diff::Membership& members) {
  return **std::ranges::min_element(jobs, {}, [&](const Job* job) {
    return std::pair(is_healthy_voter(members, *job), job->host == nullptr || !job->host->withdrawn);
  });
}

bool has_quorum_without(const diff::Membership& members, const std::string& node) {
  const auto healthy = std::ranges::count_if(
      members, [&](const EtcdMember& member) { return member.healthy && member.name != node; });
  return healthy * 2 > std::ranges::count(members, false, &EtcdMember::learner);
}

// An API that answers has a quorum. If none is seen, nobody can tell which deletion would end it.
diff::Membership measure_for_destroy(const Plant& plant) {
  auto members = plant.hosts().connect_etcd(plant.plan.name)->members();
  if (!has_quorum_without(members, ""))
    throw Unavailable("too few etcd members answer to tell which control machine the API needs");
  return members;
}

// One machine a pass. All their locks are read each time, since the API that holds the locks goes with them.
void dismantle_control_plane(Pass& pass, const Plant& plant, const std::vector<const Job*>& jobs,
                             const std::function<void()>& before_api_goes) {
  const auto is_control = [](const Machine& machine) { return machine.identity.role == Role::Control; };
  // One that is held has its own wait.
  if (jobs.empty() || std::ssize(jobs) < std::ranges::count_if(plant.seen().machines, is_control)) return;
  const auto all_may_go = [&] {
    return std::ranges::all_of(jobs, [&](const Job* job) { return may_delete(pass, *job); });
  };
  pass.change({[&] {
    const auto members = pass.has_api() && jobs.size() > 1 ? measure_for_destroy(plant) : diff::Membership();
    const Job& next = next_to_dismantle(jobs, members);
    const bool ends_api = !has_quorum_without(members, next.name());
    if (ends_api && !all_may_go()) return;
    if (ends_api) before_api_goes();
    // Another member may die while the deletion waits its turn at the provider.
    const auto is_still_allowed = [&] {
      if (ends_api || has_quorum_without(measure_for_destroy(plant), next.name())) return all_may_go();
      pass.look_again();
      return false;
    };
    if (!all_may_go() || !pass.may_go_on()) return;
    destroy_machine(pass, plant, next, is_still_allowed);
    // With no Node it has no later step.
    if (!ends_api && next.node == nullptr) remove_destroyed_member(pass, plant, next);
  }});
}

enum class Fate { Delete, Wait, RegisterAgain };

// Somebody deleted its Node, but its pods may run on. Only as a Node can it be drained, or show its lock.
Fate fate_without_node(Pass& pass, const Plant& plant, const Job& job, const Policy& policy) {
  if (!pass.has_api()) return Fate::Delete;
  if (job.step->was_locked) return Fate::RegisterAgain;
  if (job.step->removal == Removal::Destroy) return Fate::Delete;
  const bool can_register =
      job.machine->running && (job.host == nullptr || job.host->contact == Contact::Answers);
  const auto pods = pass.api().read_pods_on(job.name());
  if (can_register && !std::ranges::all_of(pods, stays_on_node)) return Fate::RegisterAgain;
  auto wait = check_local_data(pass.api(), plant.hosts_to_read(), plant.seen().nodes, job, policy, pods);
  if (!wait) wait = attachment_wait(pass.api(), job.name(), pods, false);
  if (!wait && job.machine->running)
    wait = plant.gates.wait_after(job.name(), [](const Pod&) { return true; });
  if (wait) pass.wait(*wait);
  return wait ? Fate::Wait : Fate::Delete;
}

}  // namespace

void wait_for_finalizer(Pass& pass, const Node& node, const char* state) {
  const auto cause = node.finalizers.empty()
                         ? "a finalizer may hold it"
                         : "it is held by the finalizer " + printable(list_some(node.finalizers));
  pass.wait({node.name, wait_reasons::draining,
             fmt::format("node {} {}, but its Node is not gone; {}", node.name, state, cause)});
  pass.look_again_by(pass.now() + 1s);
}

void delete_machine(Pass& pass, const Plant& plant, const Job& job) {
  // The first look spares a node that is uncordoned or locked by now; the second follows etcd's slow answers.
  if (job.step->node.role == Role::Control &&
      !(may_delete(pass, job) && leave_control_plane(pass, plant, job)))
    return;
  const auto may_go = [&] { return may_delete(pass, job); };
  if (may_go()) destroy_machine(pass, plant, job, may_go);
}

std::vector<Job> delete_undrained(Pass& pass, const Plant& plant, const std::vector<Job>& jobs,
                                  const Policy& policy, const std::function<void()>& before_api_goes) {
  Tasks tasks;
  std::vector<const Job*> control_plane;
  std::vector<Job> to_register;
  for (const auto& job : jobs) {
    const auto fate = job.node == nullptr && job.machine != nullptr
                          ? fate_without_node(pass, plant, job, policy)
                          : Fate::Delete;
    if (fate == Fate::RegisterAgain) to_register.push_back(job);
    if (fate != Fate::Delete) continue;
    if (job.machine == nullptr) {
      tasks.emplace_back([&] { delete_node(pass, plant, job); });
    } else if (is_dismantling(job)) {
      control_plane.push_back(&job);
    } else {
      tasks.emplace_back([&] { delete_machine(pass, plant, job); });
    }
  }
  pass.change(tasks);
  // A control node that is on record with no machine is the sign that the API has gone, so none may be left
  // from before.
  if (tasks.empty()) dismantle_control_plane(pass, plant, control_plane, before_api_goes);
  return to_register;
}

}  // namespace repool::apply
