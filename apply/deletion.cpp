#include "apply/deletion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/drain.hpp"
#include "model/text.hpp"

namespace repool::apply {
namespace {

bool may_delete(Pass& pass, const Job& job) {
  if (!pass.has_api()) return true;
  if (job.node == nullptr) return pass.still_has_no_node(job.name());
  const auto fresh = pass.read_unlocked(*job.node);
  // Uncordoned since its drain, it may have new pods.
  return fresh && (fresh->unschedulable || job.step->removal == Removal::Destroy);
}

void destroy_machine(Pass& pass, Machines& machines, const Job& job) {
  machines.destroy(*job.machine);
  pass.did(fmt::format("deleted machine {}: {}", job.name(), job.step->reason));
}

void delete_node(Pass& pass, const Job& job) {
  const auto fresh = pass.read_unlocked(*job.node);
  if (!fresh) return;
  if (pass.api().delete_node(*fresh)) return pass.did(fmt::format("deleted Node {}", job.name()));
  pass.wait({job.name(), wait_reasons::draining,
             fmt::format("node {} has no machine now, but its Node is not gone; a finalizer may hold it",
                         job.name())});
  pass.look_again_by(pass.now() + 1s);
}

// Their locks are all read before the first goes, since the API that holds the locks goes with them.
void dismantle_control_plane(Pass& pass, Machines& machines, const std::vector<const Job*>& jobs,
                             const std::function<void()>& before_api_goes) {
  const auto all_unlocked = [&] {
    return std::ranges::all_of(jobs, [&](const Job* job) { return may_delete(pass, *job); });
  };
  if (jobs.empty() || !all_unlocked()) return;
  before_api_goes();
  for (const auto* job : jobs) {
    bool go_on = false;
    pass.change({[&] {
      go_on = job != jobs.front() || all_unlocked();
      if (go_on) destroy_machine(pass, machines, *job);
    }});
    if (!go_on) return;
  }
}

}  // namespace

void delete_machine(Pass& pass, Machines& machines, const Job& job) {
  if (may_delete(pass, job)) destroy_machine(pass, machines, job);
}

void delete_undrained(Pass& pass, Machines& machines, const std::vector<Job>& jobs, const Policy& policy,
                      const std::function<void()>& before_api_goes) {
  Tasks tasks;
  std::vector<const Job*> control_plane;
  for (const auto& job : jobs) {
    const bool destroying = job.step->removal == Removal::Destroy;
    if (job.machine == nullptr) {
      tasks.emplace_back([&] { delete_node(pass, job); });
    } else if (destroying && job.step->node.role == Role::Control) {
      control_plane.push_back(&job);
    } else if (auto wait = destroying || !pass.has_api()
                               ? std::nullopt
                               : local_data_wait(pass, {.name = job.name()},
                                                 pass.api().read_pods_on(job.name()), policy)) {
      pass.wait(std::move(*wait));
    } else {
      tasks.emplace_back([&] { delete_machine(pass, machines, job); });
    }
  }
  pass.change(tasks);
  dismantle_control_plane(pass, machines, control_plane, before_api_goes);
}

std::optional<Wait> local_data_wait(Pass& pass, const Node& node, const std::vector<Pod>& pods,
                                    const Policy& policy) {
  if (accepts(policy, acceptable_risks::local_data_loss)) return std::nullopt;
  std::vector<std::string> claims;
  for (const auto& volume : volumes_to_move(pass.api().read_volumes_on(node), pods, false)) {
    if (volume.local) claims.push_back(volume.claim);
  }
  if (claims.empty()) return std::nullopt;
  return Wait{
      node.name, wait_reasons::local_volume,
      fmt::format(
          "node {} holds the local volumes of {}, which would die with its machine; move the data and "
          "delete the claims, or add LocalDataLoss to the RolloutPolicy's acceptRisks",
          node.name, list_some(claims))};
}

}  // namespace repool::apply
