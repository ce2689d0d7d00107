#include "apply/nodes/create.hpp"

#include <fmt/format.h>

#include "apply/nodes/etcd_membership.hpp"
#include "diff/state/metadata.hpp"

namespace repool::apply {
namespace {

bool is_cloud_server(const Job& job) { return job.host != nullptr && job.host->found.is_server(); }

Machine machine_for(Pass& pass, const Plant& plant, const Job& job) {
  const Step& step = *job.step;
  // A run that was killed may have left a server off, or without its disk.
  if (is_cloud_server(job) && !job.host->says(&HostState::prepared))
    return plant.machines().create(step.node, step.machine, pass.only_while());
  if (job.machine != nullptr) return *job.machine;
  auto machine = plant.machines().create(step.node, step.machine, pass.only_while());
  pass.did(step.machine.endpoint.empty()
               ? fmt::format("created machine {}: {}", job.name(), step.reason)
               : fmt::format("claimed host {} as {}", step.machine.endpoint, job.name()));
  return machine;
}

void create_node(Pass& pass, const Plant& plant, const Job& job) {
  const Step& step = *job.step;
  // On a real host the next call takes minutes.
  const bool is_host = !step.machine.endpoint.empty() || is_cloud_server(job);
  const auto machine = machine_for(pass, plant, job);
  if (!pass.may_go_on() || machine.booting) return;
  if (step.hold) {
    plant.hosts().prepare(machine, step.version);
    return pass.did(fmt::format("prepared the host of {}", job.name()));
  }
  if (!pass.has_api()) {
    if (is_host) pass.note(fmt::format("installing and starting the control plane on {}", job.name()));
    plant.hosts().initialise(machine, step.version);
    pass.did(fmt::format("started the control plane on {}", job.name()));
  } else if (!may_join(pass, plant, job)) {
    return;
  }
  // A join that begins afresh stops whatever the failed one had started.
  if (job.node != nullptr ? !pass.read_unlocked(*job.node) : !pass.may_go_on()) return;
  NodeMetadata theirs;
  if (step.was_locked) theirs.labels[keys::lock] = "true";
  if (is_host && pass.has_api()) pass.note(fmt::format("joining node {}", job.name()));
  plant.hosts().join(machine, step.version, diff::with_managed(theirs, step.metadata));
  // The view may not show it yet, and the next pass would take it for missing.
  const auto node = pass.has_api() ? pass.api().read_node(job.name()) : std::nullopt;
  pass.did(node ? &*node : nullptr, event_reasons::joined,
           fmt::format("joined node {}{}", job.name(),
                       step.was_locked ? ", with the lock that its deleted Node had" : ""));
}

}  // namespace

void create_nodes(Pass& pass, const Plant& plant, const std::vector<Job>& jobs) {
  Tasks tasks;
  for (const auto& job : jobs) tasks.emplace_back([&] { create_node(pass, plant, job); });
  pass.change(tasks);
}

}  // namespace repool::apply
